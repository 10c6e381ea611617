/* Makes one bad call. Usage: mistake SCENARIO last|all, which says who makes it. */
#include "scenario.h"

static long variable, array[64], lock, psync[SHMEM_SYNC_SIZE];
static const long constant = 1;
static uint64_t signal_word;

static int pes;
static long *block, *freed;
static shmem_team_t team, dead_team;
static shmem_ctx_t context, dead_context, orphan;

/* The team has one member, so its PE 1 is out of range even if the job's is not. */
static void prepare(void) {
    shmem_team_t column;
    block = shmem_malloc(4096);
    freed = shmem_malloc(4096);
    shmem_free(freed);
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, NULL, 0, &dead_team) == 0);
    CHECK(shmem_team_create_ctx(dead_team, 0, &orphan) == 0 && shmem_ctx_create(0, &dead_context) == 0);
    shmem_team_destroy(dead_team);
    shmem_ctx_destroy(dead_context);
    /* These may take the places of the dead, whose handles must not come back to life. */
    CHECK(shmem_team_split_2d(SHMEM_TEAM_WORLD, 1, NULL, 0, &team, NULL, 0, &column) == 0);
    CHECK(shmem_team_create_ctx(team, 0, &context) == 0);
    shmem_set_lock(&lock);
    shmem_clear_lock(&lock);
    shmem_barrier_all();
}

static void make(const char *scenario) {
    long local[8] = {0}, *odd = (long *)((char *)block + 4);
    const size_t huge = (size_t)1 << 50, wraps = SIZE_MAX / sizeof(long) + 2;
    const shmem_team_t world = SHMEM_TEAM_WORLD;
    SCENARIOS
    WHEN(pe_too_large) shmem_long_p(&variable, 1, pes);
    WHEN(pe_far_too_large) shmem_long_atomic_inc(block, INT32_MAX);
    WHEN(pe_negative) shmem_long_get(local, block, 8, -1);
    WHEN(pe_of_strided_put) shmem_long_iput(block, local, 2, 1, 4, pes);
    WHEN(pe_of_quiet) shmem_pe_quiet(&pes, 1);
    WHEN(pe_outside_team) shmem_ctx_long_p(context, &variable, 1, 1);
    WHEN(pe_negative_in_team) shmem_ctx_long_g(context, &variable, -1);
    WHEN(root_outside_team) shmem_long_broadcast(team, array, block, 1, 1);
    WHEN(active_set_too_large) shmem_barrier(0, 0, pes + 1, psync);

    WHEN(put_to_stack) shmem_long_put(local, array, 1, 0);
    WHEN(put_to_constant) shmem_long_p((long *)&constant, 2, 0);
    WHEN(get_from_malloc) shmem_getmem(local, calloc(1, 8), 8, 0);
    WHEN(atomic_on_null) shmem_long_atomic_fetch_add(NULL, 1, 0);
    WHEN(wait_on_stack) shmem_long_wait_until(local, SHMEM_CMP_EQ, 1);
    WHEN(lock_on_stack) shmem_set_lock(local);
    WHEN(signal_on_stack) shmem_long_put_signal(block, array, 1, (uint64_t *)local, 1, SHMEM_SIGNAL_SET, 0);
    WHEN(reduce_to_stack) shmem_long_sum_reduce(world, local, array, 1);
    WHEN(null_source) shmem_long_put(block, NULL, 1, 0);

    WHEN(put_past_heap) shmem_putmem(block, array, huge, 0);
    WHEN(put_just_past_heap) shmem_long_put(block + 511, array, 2, 0);
    WHEN(get_past_variables) shmem_getmem(block, array, 1 << 30, 0);
    WHEN(stride_past_heap) shmem_long_iput(block, local, huge, 1, 2, 0);
    WHEN(collect_past_heap) shmem_long_fcollect(world, block, block, huge);

    WHEN(calloc_overflows) shmem_calloc(wraps, sizeof(long));
    WHEN(put_overflows) shmem_long_put(block, array, wraps, 0);
    WHEN(get_negative_count) shmem_getmem(local, block, -1, 0);
    WHEN(stride_overflows) shmem_long_iget(local, block, 1, PTRDIFF_MAX, 3, 0);
    WHEN(blocks_overflow) shmem_long_ibput(block, array, huge, huge, huge, huge, 0);
    WHEN(reduce_overflows) shmem_long_sum_reduce(world, block, array, wraps);
    WHEN(alltoall_overflows) shmem_long_alltoall(world, block, array, wraps);
    WHEN(wait_overflows) shmem_long_wait_until_all(block, wraps, NULL, SHMEM_CMP_EQ, 1);

    WHEN(misaligned_atomic) shmem_long_atomic_add(odd, 1, 0);
    WHEN(misaligned_signal) shmem_signal_set((uint64_t *)odd, 1, 0);
    WHEN(misaligned_wait) shmem_long_wait_until(odd, SHMEM_CMP_EQ, 1);
    WHEN(bad_alignment) shmem_align(24, 8);
    WHEN(bad_cmp) shmem_long_wait_until(&variable, 77, 1);
    WHEN(bad_cmp_of_many) shmem_long_test_any(array, 4, NULL, -1, 1);
    WHEN(bad_sig_op) shmem_long_put_signal(block, array, 1, &signal_word, 1, 77, 0);
    WHEN(blocks_overlap) shmem_long_ibput(block, array, 2, 4, 3, 2, 0);

    WHEN(destroyed_team) shmem_team_sync(dead_team);
    WHEN(team_destroyed_twice) shmem_team_destroy(dead_team);
    WHEN(invalid_team) shmem_long_sum_reduce(SHMEM_TEAM_INVALID, block, array, 1);
    WHEN(world_destroyed) shmem_team_destroy(world);
    WHEN(destroyed_context) shmem_ctx_long_p(dead_context, &variable, 1, 0);
    WHEN(context_destroyed_twice) shmem_ctx_destroy(dead_context);
    WHEN(context_of_destroyed_team) shmem_ctx_long_p(orphan, &variable, 1, 0);
    WHEN(invalid_context) shmem_ctx_long_p(SHMEM_CTX_INVALID, &variable, 1, 0);

    WHEN(double_free) shmem_free(freed);
    WHEN(free_inside_block) shmem_free(block + 8);
    WHEN(free_of_variable) shmem_free(array);
    WHEN(realloc_after_free) shmem_realloc(freed, 8);
    WHEN(lock_never_set) shmem_clear_lock(&array[shmem_my_pe()]);
    WHEN(lock_cleared_twice) shmem_clear_lock(&lock);
    NO_OTHERS
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    shmem_init();
    pes = shmem_n_pes();
    prepare();
    if (shmem_my_pe() == pes - 1 || strcmp(argv[2], "all") == 0) make(argv[1]);
    shmem_finalize();
}
