#include "rule.h"

static long arrivals, calls;

/* One PE comes late, and a different one each time. */
static void arrive(void) {
    if (calls++ % pes == me) dawdle();
    shmem_long_atomic_inc(&arrivals, 0);
}

static int all_have_arrived(void) { return shmem_long_atomic_fetch(&arrivals, 0) >= calls * pes; }

static void each_call_waits_for_everybody(void) {
    void *blocks[4];
    arrive();
    CHECK((blocks[0] = shmem_malloc(8)) && all_have_arrived());
    arrive();
    CHECK((blocks[1] = shmem_calloc(1, 8)) && all_have_arrived());
    arrive();
    CHECK((blocks[2] = shmem_align(4096, 8)) && all_have_arrived());
    arrive();
    CHECK((blocks[3] = shmem_malloc_with_hints(8, SHMEM_MALLOC_ATOMICS_REMOTE)) && all_have_arrived());
    for (size_t i = 0; i < COUNT(blocks); i++) {
        arrive();
        shmem_free(blocks[i]);
        CHECK(all_have_arrived());
    }
}

/* The block is so large that its pages go back to the system, after which they would read as zeros. */
static void a_block_lasts_until_the_last_pe_frees_it(void) {
    enum { LEN = 16 << 20, STEP = 1 << 19 };
    long *block = longs(LEN);
    for (size_t i = 0; i < LEN; i += STEP) block[i] = mark(me, 0, i);
    shmem_barrier_all();
    if (me == 0) dawdle();
    for (size_t i = 0; i < LEN; i += STEP) CHECK(shmem_long_g(&block[i], right) == mark(right, 0, i));
    shmem_free(block);
}

static void empty_requests_have_no_barrier(void) {
    static long done;
    if (me == 0) {
        CHECK(!shmem_malloc(0) && !shmem_calloc(0, 8) && !shmem_calloc(8, 0) && !shmem_align(64, 0));
        CHECK(!shmem_malloc_with_hints(0, SHMEM_MALLOC_SIGNAL_REMOTE));
        shmem_free(NULL);
        for (int pe = 0; pe < pes; pe++) shmem_long_atomic_set(&done, 1, pe);
    }
    shmem_long_wait_until(&done, SHMEM_CMP_EQ, 1);
}

static void zeroing_does_not_wipe_an_early_put(size_t len) {
    long *block = longs(len);
    fill(block, len, me, 0);
    shmem_free(block);
    if (me == 0) dawdle();
    block = longs(len);
    shmem_long_p(&block[len - 1], 7, right);
    shmem_barrier_all();
    for (size_t i = 0; i < len; i++) CHECK(block[i] == (i == len - 1 ? 7 : 0));
    shmem_free(block);
}

static void a_failed_realloc_keeps_the_block(void) {
    long *block = longs(100);
    fill(block, 100, me, 0);
    CHECK(!shmem_realloc(block, (size_t)1 << 60));
    /* This would take the old block's place if that were free, and makes the next realloc move. */
    long *next = longs(100);
    CHECK(next != block && holds(block, 100, me, 0) && shmem_long_g(&block[99], right) == mark(right, 0, 99));
    CHECK((block = shmem_realloc(block, 1 << 20)) && holds(block, 100, me, 0));
    CHECK(shmem_long_g(&block[99], right) == mark(right, 0, 99));
    shmem_free(block);
    shmem_free(next);
}

static void alignment_holds_on_every_pe(void) {
    long *in_the_way = longs(1);
    for (size_t alignment = sizeof(void *); alignment <= 64 << 20; alignment *= 2) {
        long *block = shmem_align(alignment, sizeof *block);
        CHECK(block && (uintptr_t)block % alignment == 0);
        shmem_long_p(block, mark(me, 0, alignment), right);
        shmem_barrier_all();
        CHECK(*block == mark(left, 0, alignment));
        shmem_free(block);
    }
    shmem_free(in_the_way);
}

int main(void) {
    start();
    for (int i = 0; i < 3; i++) each_call_waits_for_everybody();
    a_block_lasts_until_the_last_pe_frees_it();
    empty_requests_have_no_barrier();
    for (size_t len = 1; len <= 1 << 20; len *= 32) zeroing_does_not_wipe_an_early_put(len);
    a_failed_realloc_keeps_the_block();
    alignment_holds_on_every_pe();
    shmem_finalize();
}
