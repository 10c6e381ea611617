/* One PE makes a different collective call from the others. Usage: disagreement SCENARIO PE */
#include "scenario.h"

enum { LONG = 50000 };
static long source[LONG], dest[LONG], work[LONG], psync[SHMEM_SYNC_SIZE];

int main(int argc, char **argv) {
    CHECK(argc == 3);
    const char *scenario = argv[1];
    const shmem_team_t world = SHMEM_TEAM_WORLD;
    shmem_init();
    int odd = shmem_my_pe() == atoi(argv[2]), pes = shmem_n_pes();
    void *blocks[] = {shmem_malloc(8), shmem_malloc(8)};
    shmem_team_t team;
    SCENARIOS
    WHEN(malloc_size) shmem_malloc(odd ? 2000 : 1000);
    WHEN(malloc_hint) shmem_malloc_with_hints(1000, odd ? SHMEM_MALLOC_SIGNAL_REMOTE : 0);
    WHEN(realloc_size) shmem_realloc(blocks[0], odd ? 2000 : 1000);
    WHEN(freed_block) shmem_free(blocks[odd]);
    WHEN(reduction_length) shmem_long_sum_reduce(world, dest, source, odd ? 3 : 4);
    WHEN(reduction_short_and_long) shmem_long_sum_reduce(world, dest, source, odd ? 1 : LONG);
    WHEN(reduction_none_and_some) shmem_long_sum_reduce(world, dest, source, odd ? 0 : 4);
    WHEN(active_set_length) shmem_long_sum_to_all(dest, source, odd ? 3 : 4, 0, 0, pes, work, psync);
    WHEN(broadcast_root) shmem_long_broadcast(world, dest, source, 4, odd);
    WHEN(split_members) shmem_team_split_strided(world, 0, 1, odd ? pes - 1 : pes, NULL, 0, &team);
    WHEN(barrier_and_reduction) odd ? shmem_barrier_all() : (void)shmem_long_sum_reduce(world, dest, source, 4);
    WHEN(barrier_and_malloc) odd ? shmem_barrier_all() : (void)shmem_malloc(8);
    WHEN(finalize_and_barrier) odd ? shmem_finalize() : shmem_barrier_all();
    NO_OTHERS
    shmem_finalize();
}
