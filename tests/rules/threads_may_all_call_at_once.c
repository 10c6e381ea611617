#include "rule.h"

enum { THREADS = 4, ADDS = 5000, ROUNDS = 20, LEN = 3000 };

static long counter, lock, guarded, inboxes[THREADS][LEN], syncs[THREADS][2][SHMEM_REDUCE_SYNC_SIZE];
static long sums[THREADS][2], works[THREADS][2][SHMEM_REDUCE_MIN_WRKDATA_SIZE];
static uint64_t signals[THREADS];
static shmem_team_t teams[THREADS];

static void *work(void *argument) {
    long thread = (long)argument, outbox[LEN];
    for (int i = 0; i < ADDS; i++) shmem_long_atomic_inc(&counter, i % pes);

    for (long round = 1; round <= ROUNDS; round++) {
        long tag = round * THREADS + thread;
        shmem_team_t team = split(teams[thread], 0, 1, pes);
        shmem_ctx_t context;
        CHECK(shmem_team_create_ctx(team, SHMEM_CTX_PRIVATE, &context) == 0);
        fill(outbox, LEN, me, tag);
        shmem_ctx_long_put_signal(context, inboxes[thread], outbox, LEN, &signals[thread], 1, SHMEM_SIGNAL_ADD, right);
        shmem_signal_wait_until(&signals[thread], SHMEM_CMP_EQ, round);
        CHECK(holds(inboxes[thread], LEN, left, tag));
        shmem_ctx_destroy(context);
        shmem_team_destroy(team);

        /* The threads name the same active set, and only their pSync arrays tell the calls apart. */
        long *sum = &sums[thread][round % 2];
        *sum = tag;
        shmem_long_sum_to_all(sum, sum, 1, 0, 0, pes, works[thread][round % 2], syncs[thread][round % 2]);
        CHECK(*sum == tag * pes);

        shmem_set_lock(&lock);
        shmem_long_p(&guarded, shmem_long_g(&guarded, 0) + 1, 0);
        shmem_clear_lock(&lock);
    }
    return NULL;
}

int main(void) {
    start_threaded();
    for (int thread = 0; thread < THREADS; thread++) teams[thread] = split(WORLD, 0, 1, pes);
    in_threads(THREADS, work);
    shmem_barrier_all();
    CHECK(shmem_long_sum_reduce(WORLD, &counter, &counter, 1) == 0 && counter == THREADS * ADDS * pes);
    CHECK(shmem_long_g(&guarded, 0) == THREADS * ROUNDS * pes);
    shmem_finalize();
}
