/* Puts with a signal, and the routines on signals themselves. */
#include "cell.h"

/* Their generic forms are under the same names as the plain ones. */
#ifdef GENERIC
#define SIGNAL(routine, ...) TYPED(, routine, __VA_ARGS__)
#else
#define SIGNAL(routine, ...) UNTYPED(routine, __VA_ARGS__)
#endif

typedef void Put(int nbi, void *dest, const void *source, size_t count, uint64_t *flag, uint64_t value, int op);

static void check_put(const char *name, size_t size, Put *put, size_t count) {
    static size_t serial;
    const uint64_t before = NEGATIVE(uint64_t);
    uint64_t *flag = (uint64_t *)ring.source;
    for (int variant = 0; variant < 4; variant++) {
        int nbi = variant % 2, adds = variant / 2;
        CASE("%s, %s, %zu elements, nbi %d, add %d", name, ring.label, count, nbi, adds);
        serial++;
        clear_with_guards(ring.dest, count * size);
        clear_with_guards(flag, sizeof *flag);
        *flag = before;
        shmem_barrier_all();
        /* Every element type can be read from this address. */
        const unsigned char *source = noise(16 * ((serial + me) % 251));
        put(nbi, ring.dest, source, count, flag, POSITIVE(uint64_t) + me, adds ? SHMEM_SIGNAL_ADD : SHMEM_SIGNAL_SET);
        if (nbi) complete();

        /* Only the signal says that the data is here. */
        uint64_t seen = shmem_signal_wait_until(flag, SHMEM_CMP_NE, before);
        EXPECT(memcmp(ring.dest, noise(16 * ((serial + ring.previous) % 251)), count * size) == 0);
        EXPECT(seen == (adds ? before : 0) + POSITIVE(uint64_t) + ring.previous);
        EXPECT(shmem_signal_fetch(flag) == seen);
        EXPECT(guards_hold(ring.dest, count * size) && guards_hold(flag, sizeof *flag));
    }
}

#define DEFINE_PUT(function, T, blocking, nonblocking)                                                                \
    static void function(int nbi, void *to, const void *from, size_t count, uint64_t *flag, uint64_t value, int op) { \
        T *dest = (T *)to;                                                                                            \
        const T *source = (const T *)from;                                                                            \
        nbi ? nonblocking : blocking;                                                                                 \
    }
#define ARGUMENTS dest, source, count, flag, value, op, ring.target
#define DEFINE_TYPED(name, T) \
    DEFINE_PUT(put_##name, T, TYPED(name, put_signal, ARGUMENTS), TYPED(name, put_signal_nbi, ARGUMENTS))
#define DEFINE_SIZED(bits) \
    DEFINE_PUT(put_##bits, void, UNTYPED(put##bits##_signal, ARGUMENTS), UNTYPED(put##bits##_signal_nbi, ARGUMENTS))
RMA_TYPES(DEFINE_TYPED)
RMA_BITS(DEFINE_SIZED)
DEFINE_SIZED(mem)

static void check_updates(void) {
    uint64_t a = NEGATIVE(uint64_t), b = POSITIVE(uint64_t);
    shmem_barrier_all();
    UPDATES(uint64_t, a, b, SIGNAL(signal_set, cell, b, pe));
    UPDATES(uint64_t, a, a + b, SIGNAL(signal_add, cell, b, pe));
    shmem_barrier_all();
}

/* The wait gives the value that it found, and compares without a sign. */
static void check_comparisons(void) {
    uint64_t *flag = (uint64_t *)ring.source, high = NEGATIVE(uint64_t);
    *flag = high;
    CHECK(shmem_signal_wait_until(flag, SHMEM_CMP_EQ, high) == high);
    CHECK(shmem_signal_wait_until(flag, SHMEM_CMP_NE, TOP_BIT_FLIPPED(uint64_t, high)) == high);
    CHECK(shmem_signal_wait_until(flag, SHMEM_CMP_GT, 1) == high);
    CHECK(shmem_signal_wait_until(flag, SHMEM_CMP_GE, high) == high);
    CHECK(shmem_signal_wait_until(flag, SHMEM_CMP_LT, high + 1) == high);
    CHECK(shmem_signal_wait_until(flag, SHMEM_CMP_LE, high) == high);
}

static void check_concurrent_adds(void) {
    enum { ROUNDS = 2000 };
    uint64_t *flag = (uint64_t *)ring.source;
    int *slots = (int *)ring.dest, first = EITHER(0, npes - 1);
    *flag = 0;
    shmem_barrier_all();
    for (int round = 1; round <= ROUNDS; round++) {
        SIGNAL(signal_add, flag, 2, first);
        TYPED(int, put_signal, slots + me, &round, 1, flag, 1, SHMEM_SIGNAL_ADD, first);
    }
    if (me == 0) {
        uint64_t total = 3 * ROUNDS * npes;
        CHECK(shmem_signal_wait_until(flag, SHMEM_CMP_GE, total) == total);
    }
    complete();
    shmem_barrier_all();
    for (int pe = 0; me == 0 && pe < npes; pe++) CHECK(slots[pe] == ROUNDS);
}

static void check_everything(void) {
#define RUN_TYPED(name, T) check_put(#name, sizeof(T), put_##name, 19);
#define RUN_SIZED(bits) check_put(#bits, bits / 8, put_##bits, 19);
    RMA_TYPES(RUN_TYPED)
    RMA_BITS(RUN_SIZED)
    static const size_t lengths[] = {0, 1, 8, 9, 4099, 131075, 1048583};
    for (size_t i = 0; i < LENGTH(lengths); i++) check_put("mem", 1, put_mem, lengths[i]);
    check_updates();
    check_comparisons();
    check_concurrent_adds();
}

int main(void) {
    start();
    on_every_ring(check_everything);
    return finish();
}
