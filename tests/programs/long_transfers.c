/* Long puts and gets while the other PE waits in the library, where it takes a share of the work. */
#include "check.h"
#include <pthread.h>
#include <string.h>

enum { ROOM = 3 << 20, THREADS = 2, GUARD = 0xee };
static unsigned char static_buffers[THREADS][2][ROOM];
static unsigned char (*heap_buffers)[2][ROOM];
static long turns[THREADS];
static int me, peer;

static unsigned char byte_at(size_t index, long round) { return (unsigned char)((index + index / 4093 + round) % 229); }

static void fill(unsigned char *start, size_t len, long round) {
    for (size_t i = 0; i < len; i++) start[i] = byte_at(i, round);
}

static void expect(const unsigned char *start, size_t len, long round) {
    CHECK(start[-1] == GUARD && start[len] == GUARD);
    for (size_t i = 0; i < len; i++) CHECK(start[i] == byte_at(i, round));
}

/* PE 0 transfers while PE 1 waits. Between them they meet through a flag, as threads cannot share a barrier. */
static void *transfer(void *argument) {
    const size_t lens[] = {4096, 4097, 70001, (512 << 10) - 1, 512 << 10, (512 << 10) + 1, (2 << 20) + 777};
    long thread = (long)argument, *turn = &turns[thread], met = 0;
#define MEET() (shmem_long_atomic_inc(turn, peer), shmem_long_wait_until(turn, SHMEM_CMP_GE, ++met))
    for (long round = 0; round < 7 * 8; round++) {
        size_t len = lens[round % 7];
        int is_put = round / 7 % 2;
        unsigned char *from = (round / 14 % 2 ? heap_buffers : static_buffers)[thread][0] + round % 5 * 8;
        unsigned char *to = (round / 28 % 2 ? heap_buffers : static_buffers)[thread][1] + 64 + round % 3 * 29;
        int is_sender = is_put == (me == 0);
        fill(from, len, is_sender ? round : 0);
        memset(to - 1, GUARD, len + 2);
        MEET();
        if (me == 0) (is_put ? shmem_putmem : shmem_getmem)(to, from, len, peer);
        /* The source may be reused at once, whoever was copying it. */
        if (me == 0 && is_put) memset(from, 0, len);
        MEET();
        if (!is_sender) expect(to, len, round);
    }
    return NULL;
}

static void *wait_for_the_end(void *flag) {
    shmem_long_wait_until((long *)flag, SHMEM_CMP_EQ, 1);
    return NULL;
}

/* A thread that waits may be asked to help with a block that its own PE is still allocating. */
static void put_into_new_blocks(void) {
    static long ended;
    pthread_t waiter;
    if (me == 1) CHECK(pthread_create(&waiter, NULL, wait_for_the_end, &ended) == 0);
    for (int round = 0; round < 5000; round++) {
        unsigned char *block = shmem_malloc(1 << 20);
        if (me == 0) shmem_putmem(block, static_buffers, 512 << 10, peer);
        shmem_free(block);
    }
    shmem_long_atomic_set(&ended, 1, me);
    if (me == 1) CHECK(pthread_join(waiter, NULL) == 0);
}

int main(void) {
    int provided;
    CHECK(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) == 0 && shmem_n_pes() == 2);
    me = shmem_my_pe(), peer = 1 - me;
    CHECK((heap_buffers = shmem_malloc(sizeof static_buffers)));
    transfer(0);
    shmem_barrier_all();
    turns[0] = 0;
    shmem_barrier_all();

    /* Two transfers at once compete for the same helper. */
    pthread_t other;
    CHECK(pthread_create(&other, NULL, transfer, (void *)1) == 0);
    transfer(0);
    CHECK(pthread_join(other, NULL) == 0);
    put_into_new_blocks();
    shmem_finalize();
    return 0;
}
