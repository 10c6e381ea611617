/* Collectives from several threads at once, and more active sets than the library keeps teams for. */
#include "common.h"
#include <pthread.h>

enum { THREADS = 3, SYNCS = 50, PASSES = 2 };

typedef struct {
    shmem_team_t team;
    long sync[SYNCS][SHMEM_SYNC_SIZE], work[SYNCS][SHMEM_REDUCE_MIN_WRKDATA_SIZE];
    long source, by_team[PASSES][SYNCS], by_set[PASSES][SYNCS];
} Lane;

static Lane lanes[THREADS];
static long counter;

/* Each thread has its own team and its own pSync arrays. Its sums tell it from the other threads. */
static void *run_lane(void *argument) {
    Lane *lane = (Lane *)argument;
    long index = lane - lanes;
    /* The middle thread works on the even PEs and the odd ones, the others on the world. */
    int log_stride = index == 1, first = log_stride ? me % 2 : 0, size = log_stride ? (npes - first + 1) / 2 : npes;
    shmem_ctx_t ctx;
    CHECK(shmem_ctx_create(SHMEM_CTX_PRIVATE, &ctx) == 0);
    for (int pass = 0; pass < PASSES; pass++) {
        for (int i = 0; i < SYNCS; i++) {
            long base = 100000 * index + 1000 * pass + i, *by_set = &lane->by_set[pass][i];
            lane->source = base + me;
            shmem_long_sum_to_all(by_set, &lane->source, 1, first, log_stride, size, lane->work[i], lane->sync[i]);
            CHECK(*by_set == size * (base + first) + (size * (size - 1) / 2 << log_stride));
            CHECK(shmem_long_sum_reduce(lane->team, &lane->by_team[pass][i], &lane->source, 1) == 0);
            CHECK(lane->by_team[pass][i] == npes * base + npes * (npes - 1) / 2);
            shmem_ctx_long_atomic_inc(ctx, &counter, 0);
        }
    }
    shmem_ctx_destroy(ctx);
    return NULL;
}

static void check_lanes(void) {
    pthread_t threads[THREADS];
    for (int t = 0; t < THREADS; t++) {
        lanes[t].team = reversed_team();
        for (int i = 0; i < SYNCS * SHMEM_SYNC_SIZE; i++) lanes[t].sync[i % SYNCS][i / SYNCS] = SHMEM_SYNC_VALUE;
    }
    shmem_barrier_all();
    for (int t = 0; t < THREADS; t++) CHECK(pthread_create(&threads[t], NULL, run_lane, &lanes[t]) == 0);
    for (int t = 0; t < THREADS; t++) CHECK(pthread_join(threads[t], NULL) == 0);
    shmem_barrier_all();
    CHECK(shmem_long_g(&counter, 0) == npes * THREADS * PASSES * SYNCS);
    for (int t = 0; t < THREADS; t++) {
        for (int i = 0; i < SYNCS * SHMEM_SYNC_SIZE; i++) {
            CHECK(lanes[t].sync[i % SYNCS][i / SYNCS] == SHMEM_SYNC_VALUE);
        }
        shmem_team_destroy(lanes[t].team);
    }
}

/* By now PE 0 has led 150 sets. A barrier on yet another may still use its pSync again at once. */
static void check_repeated_barriers(void) {
    static long sync[SHMEM_BARRIER_SYNC_SIZE];
    static int received[2];
    for (size_t i = 0; i < LENGTH(sync); i++) sync[i] = SHMEM_SYNC_VALUE;
    shmem_barrier_all();
    for (int round = 1; round <= 200; round++) {
        shmem_int_p(&received[round % 2], round, (me + 1) % npes);
        shmem_barrier(0, 0, npes, sync);
        CHECK(received[round % 2] == round);
    }
}

static void *wait_for_sibling(void *flag) {
    shmem_int_wait_until((int *)flag, SHMEM_CMP_EQ, 1);
    return NULL;
}

static void check_a_blocked_thread_holds_up_no_other(void) {
    static int flag;
    pthread_t waiter;
    CHECK(pthread_create(&waiter, NULL, wait_for_sibling, &flag) == 0);
    dawdle();
    shmem_barrier_all();
    shmem_int_atomic_set(&flag, 1, (me + 1) % npes);
    CHECK(pthread_join(waiter, NULL) == 0 && flag == 1);
}

int main(void) {
    int provided = -1, queried = -1;
    CHECK(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) == 0 && provided == SHMEM_THREAD_MULTIPLE);
    shmem_query_thread(&queried);
    CHECK(queried == provided);
    locate();
    check_lanes();
    check_repeated_barriers();
    check_a_blocked_thread_holds_up_no_other();
    return finish();
}
