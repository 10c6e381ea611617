/* Fence, quiet and locks. */
#include "ring.h"

static const size_t LENGTHS[] = {1, 9, 4099, 131075, 1048583};

/* Whoever sees the flag must see the data that was put before the fence. */
static void check_fence(size_t bytes) {
    int *flag = (int *)ring.source;
    *flag = 0;
    for (int round = 1; round <= 5; round++) {
        shmem_barrier_all();
        UNTYPED(putmem_nbi, ring.dest, noise(round + me), bytes, ring.target);
        EITHER(shmem_fence(), shmem_ctx_fence(ring.ctx));
        TYPED(int, atomic_set, flag, round, ring.target);
        shmem_int_wait_until(flag, SHMEM_CMP_EQ, round);
        CHECK(memcmp(ring.dest, noise(round + ring.previous), bytes) == 0);
        complete();
    }
}

/* After a quiet the data is there for a third PE, which is told by another route. */
static void check_quiet(size_t bytes, int only_target) {
    int *flag = (int *)ring.source, sender = ring.next;
    void *seen = malloc(bytes);
    *flag = 0;
    shmem_barrier_all();
    UNTYPED(putmem_nbi, ring.dest, noise(20 + only_target * 50 + me), bytes, ring.target);
    only_target ? UNTYPED(pe_quiet, &ring.target, 1) : complete();
    shmem_int_atomic_set(flag, 1, ring.previous);
    shmem_int_wait_until(flag, SHMEM_CMP_EQ, 1);
    shmem_getmem(seen, ring.dest, bytes, (sender + 1) % npes);
    CHECK(memcmp(seen, noise(20 + only_target * 50 + sender), bytes) == 0);
    free(seen);
}

/* Of two PEs that each put, quiet and then get, at least one sees the other's put. */
static void check_quiet_orders_a_later_get(void) {
    enum { ROUNDS = 300 };
    int *flags = (int *)ring.dest, *seen = (int *)ring.source, first = EITHER(0, npes - 1);
    shmem_barrier_all();
    memset(flags, 0, 2 * ROUNDS * sizeof(int));
    for (int round = 0; round < ROUNDS; round++) {
        shmem_sync_all();
        if (me > 1) continue;
        TYPED(int, p, flags + 2 * round + me, 1, first);
        complete();
        seen[round] = TYPED(int, atomic_fetch, flags + 2 * round + !me, first);
    }
    shmem_barrier_all();
    for (int round = 0; round < ROUNDS; round++) CHECK(shmem_int_g(seen + round, 0) || shmem_int_g(seen + round, 1));
}

static void check_ordering(void) {
    for (size_t i = 0; i < LENGTH(LENGTHS); i++) {
        check_fence(LENGTHS[i]);
        check_quiet(LENGTHS[i], 0);
        check_quiet(LENGTHS[i], 1);
    }
    UNTYPED(pe_quiet, NULL, 0);
    if (npes > 1) check_quiet_orders_a_later_get();
}

/* The count is not updated atomically, and only the release completes the put. */
static void check_exclusion(long *lock) {
    enum { ROUNDS = 200 };
    static long count;
    count = 0;
    shmem_barrier_all();
    for (int round = 0; round < ROUNDS; round++) {
        if (round % 2 || shmem_test_lock(lock) != 0) shmem_set_lock(lock);
        long next = shmem_long_g(&count, npes - 1) + 1;
        if (round % 50 == 0) dawdle();
        shmem_long_put_nbi(&count, &next, 1, npes - 1);
        shmem_clear_lock(lock);
    }
    shmem_barrier_all();
    CHECK(shmem_long_g(&count, npes - 1) == ROUNDS * npes);
    shmem_barrier_all();
}

/* A lock that is held refuses the others, and does not affect its neighbour in memory. */
static void check_testing(long *lock, long *neighbour) {
    for (int holder = 0; holder < npes; holder++) {
        if (me == holder) CHECK(shmem_test_lock(lock) == 0);
        shmem_barrier_all();
        if (me != holder) CHECK(shmem_test_lock(lock) == 1);
        if (me == (holder + 1) % npes) {
            CHECK(shmem_test_lock(neighbour) == 0);
            shmem_clear_lock(neighbour);
        }
        shmem_barrier_all();
        if (me == holder) shmem_clear_lock(lock);
        shmem_barrier_all();
    }
}

static void check_locks(long *words) {
    check_exclusion(words + 1);
    check_testing(words + 1, words + 2);
    CHECK(words[0] == 0 && words[3] == 0);
}

int main(void) {
    static long statics[4];
    start();
    on_every_ring(check_ordering);
    long *heap = (long *)shmem_calloc(4, sizeof(long));
    check_locks(statics);
    check_locks(heap);
    shmem_free(heap);
    return finish();
}
