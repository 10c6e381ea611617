/* The deprecated names that are not collectives. */
#include "cell.h"
#include <mpp/shmem.h>

#define DEFINE_EXTENDED(name, T)                                  \
    static void check_extended_##name(void) {                     \
        T a = NEGATIVE(T), b = POSITIVE(T);                       \
        FETCHES(T, a, a, CALL(name, fetch, cell, pe));            \
        FETCHES(T, b, b, CALL(name, fetch, (const T *)cell, pe)); \
        UPDATES(T, a, b, CALL(name, set, cell, b, pe));           \
        FETCHES(T, a, b, CALL(name, swap, cell, b, pe));          \
    }
SHORT_REALS(DEFINE_EXTENDED)
SIGNED_WORDS(DEFINE_EXTENDED)

#define DEFINE_STANDARD(name, T)                                                 \
    static void check_standard_##name(void) {                                    \
        T a = NEGATIVE(T), b = POSITIVE(T);                                      \
        FETCHES(T, a, b, CALL(name, cswap, cell, a, b, pe));                     \
        FETCHES(T, a, a, CALL(name, cswap, cell, TOP_BIT_FLIPPED(T, a), b, pe)); \
        UPDATES(T, a, a + 1, CALL(name, inc, cell, pe));                         \
        UPDATES(T, -1, 0, CALL(name, inc, cell, pe));                            \
        FETCHES(T, a, a + 1, CALL(name, finc, cell, pe));                        \
        UPDATES(T, a, a + b, CALL(name, add, cell, b, pe));                      \
        FETCHES(T, a, a + b, CALL(name, fadd, cell, b, pe));                     \
    }
SIGNED_WORDS(DEFINE_STANDARD)

/* The call, which sees `ivar`, must return once PE 0 has changed the top bit of that 1, and no sooner. */
#define WAITS(name, T, call)                                                           \
    do {                                                                               \
        T *ivar = (T *)ring.source, changed = TOP_BIT_FLIPPED(T, 1);                   \
        clear_with_guards(ivar, sizeof(T));                                            \
        *ivar = 1;                                                                     \
        shmem_barrier_all();                                                           \
        if (me == 0) dawdle();                                                         \
        for (int pe = 0; me == 0 && pe < npes; pe++) CALL(name, p, ivar, changed, pe); \
        call;                                                                          \
        CHECK(*ivar == changed);                                                       \
    } while (0)

static void check_everything(void) {
    /* These names have no forms with a context. */
    if (ring.ctx != SHMEM_CTX_INVALID) return;
#define RUN_EXTENDED(name, T) check_extended_##name();
#define RUN_STANDARD(name, T) check_standard_##name();
#define RUN_WAIT(name, T) WAITS(name, T, shmem_##name##_wait(ivar, 1));
    SHORT_REALS(RUN_EXTENDED)
    SIGNED_WORDS(RUN_EXTENDED)
    SIGNED_WORDS(RUN_STANDARD)
    RUN_WAIT(short, short)
    SIGNED_WORDS(RUN_WAIT)
    WAITS(long, long, shmem_wait(ivar, 1));
    WAITS(long, long, shmem_wait_until(ivar, _SHMEM_CMP_LT, 0));
}

static void check_memory(void) {
    int next = (me + 1) % npes;
    void *block = shmalloc(100), *aligned = shmemalign(8192, 100);
    CHECK(block && aligned && (uintptr_t)aligned % 8192 == 0);
    shmem_putmem(block, noise(next), 100, next);
    shmem_putmem(aligned, noise(next + 50), 100, next);
    shmem_barrier_all();
    block = shrealloc(block, 100000);
    CHECK(block && memcmp(block, noise(me), 100) == 0);
    shmem_barrier_all();
    shmem_putmem(block, noise(next + 99), 100000, next);
    CHECK(memcmp(aligned, noise(me + 50), 100) == 0);
    /* Its barrier completes the put. */
    shfree(aligned);
    CHECK(memcmp(block, noise(me + 99), 100000) == 0);
    shfree(block);
}

static void check_constants(void) {
#define SAME(name) CHECK(_SHMEM_##name == SHMEM_##name);
    SAME(MAJOR_VERSION) SAME(MINOR_VERSION) SAME(MAX_NAME_LEN) SAME(SYNC_VALUE) SAME(REDUCE_MIN_WRKDATA_SIZE)
    SAME(BARRIER_SYNC_SIZE) SAME(BCAST_SYNC_SIZE) SAME(COLLECT_SYNC_SIZE) SAME(REDUCE_SYNC_SIZE)
    SAME(CMP_EQ) SAME(CMP_NE) SAME(CMP_GT) SAME(CMP_GE) SAME(CMP_LT) SAME(CMP_LE)
    CHECK(strcmp(_SHMEM_VENDOR_STRING, SHMEM_VENDOR_STRING) == 0);
}

int main(void) {
    start_pes(0);
    /* A second call has no effect. */
    start_pes(0);
    locate();
    CHECK(_my_pe() == me && _num_pes() == npes);
    check_constants();
    check_memory();
    on_every_ring(check_everything);
    /* A program that began with start_pes is finalized as it exits. */
    puts("passed");
    return 0;
}
