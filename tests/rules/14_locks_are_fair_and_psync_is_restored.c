#include "rule.h"

enum { ROUNDS = 60, LEN = 300, GUARD = 0x5a5a };

static void a_lock_excludes_and_its_release_completes_puts(void) {
    static long words[3] = {GUARD, 0, GUARD}, count, record[LEN];
    long copy[LEN];
    for (int round = 0; round < ROUNDS; round++) {
        if (round % 2) shmem_set_lock(&words[1]);
        else while (shmem_test_lock(&words[1])) {}
        long seen = shmem_long_g(&count, 0);
        shmem_long_get(copy, record, LEN, pes - 1);
        CHECK(seen == 0 || holds(copy, LEN, 0, seen));
        if (round % 20 == 0) dawdle();
        fill(copy, LEN, 0, seen + 1);
        shmem_long_put_nbi(record, copy, LEN, pes - 1);
        shmem_long_p(&count, seen + 1, 0);
        shmem_clear_lock(&words[1]);
    }
    shmem_barrier_all();
    CHECK(shmem_long_g(&count, 0) == ROUNDS * pes && words[0] == GUARD && words[2] == GUARD);
}

static void a_test_gives_zero_only_for_a_free_lock(void) {
    long *locks = longs(2);
    if (me == pes - 1) CHECK(shmem_test_lock(&locks[0]) == 0);
    shmem_barrier_all();
    if (me != pes - 1) CHECK(shmem_test_lock(&locks[0]) == 1);
    if (me == 0) CHECK(shmem_test_lock(&locks[1]) == 0);
    shmem_barrier_all();
    if (me == pes - 1) shmem_clear_lock(&locks[0]);
    if (me == 0) shmem_clear_lock(&locks[1]);
    shmem_free(locks);
}

static unsigned long state_of(long *lock) {
    unsigned long state = 0;
    for (int pe = 0; pe < pes; pe++) state = state * 31 + shmem_long_atomic_fetch(lock, pe);
    return state;
}

/* PE 0 holds the lock and calls the others up, last first. The lock is all in its word, so a change there shows
 * that a PE has joined the queue. PE 0 then asks again at once, and must not jump the queue. */
static void the_first_to_come_is_served_first(void) {
    static long lock, called, served;
    if (me == 0) {
        shmem_set_lock(&lock);
        for (int pe = pes - 1; pe > 0; pe--) {
            unsigned long before = state_of(&lock);
            shmem_long_atomic_set(&called, 1, pe);
            while (state_of(&lock) == before) dawdle();
        }
        shmem_clear_lock(&lock);
    } else {
        shmem_long_wait_until(&called, SHMEM_CMP_EQ, 1);
    }
    shmem_set_lock(&lock);
    CHECK(shmem_long_atomic_fetch_inc(&served, 0) == pes - 1 - me);
    shmem_clear_lock(&lock);
    shmem_barrier_all();
}

static void psync_is_restored(int first) {
    static long syncs[6][SHMEM_SYNC_SIZE], source[LEN], dest[LEN], work[LEN];
    int size = pes - first;
    for (size_t call = 0; call < COUNT(syncs) && me >= first; call++) {
        long *sync = syncs[call];
        if (call == 0) shmem_barrier(first, 0, size, sync);
        if (call == 1) shmem_sync(first, 0, size, sync);
        if (call == 2) shmem_broadcast64(dest, source, 3, 0, first, 0, size, sync);
        if (call == 3) shmem_collect64(dest, source, 3, first, 0, size, sync);
        if (call == 4) shmem_alltoall64(dest, source, 3, first, 0, size, sync);
        if (call == 5) shmem_long_sum_to_all(dest, source, 3, first, 0, size, work, sync);
        for (int i = 0; i < SHMEM_SYNC_SIZE; i++) CHECK(sync[i] == SHMEM_SYNC_VALUE);
    }
    shmem_barrier_all();
}

static void barriers_may_reuse_psync_at_once(int log_stride) {
    static long sync[SHMEM_BARRIER_SYNC_SIZE], arrivals[2];
    int size = (pes + (1 << log_stride) - 1) >> log_stride;
    for (long round = 1; round <= ROUNDS && me % (1 << log_stride) == 0; round++) {
        shmem_long_atomic_fetch_inc(&arrivals[log_stride], 0);
        if (round <= ROUNDS / 2) shmem_barrier(0, log_stride, size, sync);
        else shmem_sync(0, log_stride, size, sync);
        CHECK(shmem_long_atomic_fetch(&arrivals[log_stride], 0) >= round * size);
    }
    shmem_barrier_all();
}

int main(void) {
    start();
    a_lock_excludes_and_its_release_completes_puts();
    a_test_gives_zero_only_for_a_free_lock();
    the_first_to_come_is_served_first();
    for (int first = 0; first < pes; first++) psync_is_restored(first);
    barriers_may_reuse_psync_at_once(0);
    barriers_may_reuse_psync_at_once(1);
    shmem_finalize();
}
