/* Puts and gets: single, contiguous, strided and block-strided. */
#include "ring.h"

typedef enum { PUT, GET, PUT_NBI, GET_NBI, IPUT, IGET, IBPUT, IBGET } Form;
static const char *const FORMS[] = {"put", "get", "put_nbi", "get_nbi", "iput", "iget", "ibput", "ibget"};

/* In elements. Every form is a case of the block-strided one. */
typedef struct {
    ptrdiff_t dst, sst;
    size_t block, blocks;
} Shape;

typedef void Copy(Form form, void *dest, const void *source, Shape shape);

static void check_copy(const char *name, size_t size, Copy *copy, Form form, Shape shape) {
    static unsigned char private_area[RING_BYTES] __attribute__((aligned(16)));
    static size_t serial;
    int is_get = form % 2;
    size_t block = shape.block * size, dst = shape.dst * size, sst = shape.sst * size;
    /* The local side need not be symmetric. */
    unsigned char *local = ++serial % 2 ? (unsigned char *)malloc(RING_BYTES) : private_area;
    unsigned char *dest = is_get ? local + GUARD : ring.dest, *source = is_get ? ring.source : local;
    CASE("%s %s, %s, %zu blocks of %zu", name, FORMS[form], ring.label, shape.blocks, shape.block);
    memcpy(source, noise(serial + me), shape.blocks * sst);
    clear_with_guards(dest, shape.blocks * dst);
    shmem_barrier_all();

    copy(form, dest, source, shape);
    if (form == PUT_NBI || form == GET_NBI) complete();
    if (!is_get) {
        /* The source is the caller's again before the data need have arrived. */
        memset(source, 0, shape.blocks * sst);
        complete();
        shmem_barrier_all();
    }

    const unsigned char *sent = noise(serial + (is_get ? ring.next : ring.previous));
    for (size_t i = 0; i < shape.blocks; i++) {
        EXPECT(memcmp(dest + i * dst, sent + i * sst, block) == 0);
        EXPECT(untouched(dest + i * dst + block, dst - block));
    }
    EXPECT(guards_hold(dest, shape.blocks * dst));
    if (is_get) shmem_barrier_all();
    if (local != private_area) free(local);
}

static void check_contiguous(const char *name, size_t size, Copy *copy, size_t count) {
    Shape shape = {(ptrdiff_t)count, (ptrdiff_t)count, count, 1};
    for (int form = PUT; form <= GET_NBI; form++) check_copy(name, size, copy, (Form)form, shape);
}

static void check_all_forms(const char *name, size_t size, Copy *copy) {
    static const Shape strided[] = {{3, 2, 1, 11}, {1, 5, 1, 3}, {2, 2, 1, 0}};
    static const Shape blocked[] = {{7, 5, 3, 6}, {4, 4, 4, 2}, {3, 3, 2, 0}};
    check_contiguous(name, size, copy, 0);
    check_contiguous(name, size, copy, 1);
    check_contiguous(name, size, copy, 37);
    for (size_t i = 0; i < LENGTH(strided); i++) {
        check_copy(name, size, copy, IPUT, strided[i]);
        check_copy(name, size, copy, IGET, strided[i]);
        check_copy(name, size, copy, IBPUT, blocked[i]);
        check_copy(name, size, copy, IBGET, blocked[i]);
    }
}

/* ROUTINE(name, stem, suffix, arguments) spells a call. */
#define DEFINE_COPY(function, ROUTINE, name, T)                                                       \
    static void function(Form form, void *to, const void *from, Shape s) {                            \
        T *dest = (T *)to;                                                                            \
        const T *source = (const T *)from;                                                            \
        int pe = ring.target;                                                                         \
        switch (form) {                                                                               \
        case PUT: ROUTINE(name, put, , dest, source, s.block, pe); break;                             \
        case GET: ROUTINE(name, get, , dest, source, s.block, pe); break;                             \
        case PUT_NBI: ROUTINE(name, put, _nbi, dest, source, s.block, pe); break;                     \
        case GET_NBI: ROUTINE(name, get, _nbi, dest, source, s.block, pe); break;                     \
        case IPUT: ROUTINE(name, iput, , dest, source, s.dst, s.sst, s.blocks, pe); break;            \
        case IGET: ROUTINE(name, iget, , dest, source, s.dst, s.sst, s.blocks, pe); break;            \
        case IBPUT: ROUTINE(name, ibput, , dest, source, s.dst, s.sst, s.block, s.blocks, pe); break; \
        case IBGET: ROUTINE(name, ibget, , dest, source, s.dst, s.sst, s.block, s.blocks, pe); break; \
        }                                                                                             \
    }
#define BY_TYPE(name, stem, suffix, ...) TYPED(name, stem##suffix, __VA_ARGS__)
#define BY_BITS(bits, stem, suffix, ...) UNTYPED(stem##bits##suffix, __VA_ARGS__)
#define DEFINE_TYPED(name, T) DEFINE_COPY(copy_##name, BY_TYPE, name, T)
#define DEFINE_SIZED(bits) DEFINE_COPY(copy_##bits, BY_BITS, bits, void)
RMA_TYPES(DEFINE_TYPED)
RMA_BITS(DEFINE_SIZED)

static void copy_mem(Form form, void *dest, const void *source, Shape shape) {
    if (form == PUT) UNTYPED(putmem, dest, source, shape.block, ring.target);
    if (form == GET) UNTYPED(getmem, dest, source, shape.block, ring.target);
    if (form == PUT_NBI) UNTYPED(putmem_nbi, dest, source, shape.block, ring.target);
    if (form == GET_NBI) UNTYPED(getmem_nbi, dest, source, shape.block, ring.target);
}

#define DEFINE_SINGLE(name, T)                                                           \
    static void check_single_##name(uint64_t seed) {                                     \
        T *cell = (T *)ring.dest;                                                        \
        CASE(#name " p and g, %s", ring.label);                                          \
        clear_with_guards(cell, sizeof(T));                                              \
        shmem_barrier_all();                                                             \
        TYPED(name, p, cell, VALUE(T, seed + me), ring.target);                          \
        complete();                                                                      \
        shmem_barrier_all();                                                             \
        EXPECT(*cell == VALUE(T, seed + ring.previous) && guards_hold(cell, sizeof(T))); \
        EXPECT(TYPED(name, g, cell, ring.target) == VALUE(T, seed + me));                \
        EXPECT(TYPED(name, g, (const T *)cell, ring.target) == VALUE(T, seed + me));     \
        shmem_barrier_all();                                                             \
    }
RMA_TYPES(DEFINE_SINGLE)

static void check_everything(void) {
#define RUN_TYPED(name, T)                          \
    check_all_forms(#name, sizeof(T), copy_##name); \
    for (uint64_t seed = 0; seed < 4; seed++) check_single_##name(seed);
#define RUN_SIZED(bits) check_all_forms(#bits, bits / 8, copy_##bits);
    RMA_TYPES(RUN_TYPED)
    RMA_BITS(RUN_SIZED)

    static const size_t lengths[] = {0, 1, 2, 3, 7, 8, 9, 15, 16, 17, 33, 63, 65, 129, 257, 4099, 131075, 1048583};
    for (size_t i = 0; i < LENGTH(lengths); i++) check_contiguous("mem", 1, copy_mem, lengths[i]);

    /* With nothing to copy the pointers may be null. */
    UNTYPED(putmem, NULL, NULL, 0, ring.target);
    UNTYPED(getmem, NULL, NULL, 0, ring.target);
}

int main(void) {
    start();
    on_every_ring(check_everything);
    return finish();
}
