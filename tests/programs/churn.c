/* Makes and destroys things over and over, and prints by how many bytes this PE grew. Usage: churn SCENARIO ROUNDS */
#include "usage.h"

static void once(const char *scenario, long round) {
    static long source[512], dest[512];
    shmem_team_t team;
    shmem_ctx_t context;
    SCENARIOS
    WHEN(blocks) {
        size_t len = 1 + round * 7919 % 30000;
        char *block = shmem_malloc(len), *hinted = shmem_malloc_with_hints(len, SHMEM_MALLOC_SIGNAL_REMOTE);
        CHECK(block && hinted && (block = shmem_realloc(block, 2 * len)));
        block[2 * len - 1] = hinted[len - 1] = 1;
        shmem_free(block);
        shmem_free(hinted);
    }
    WHEN(teams) {
        CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, shmem_n_pes(), NULL, 0, &team) == 0);
        /* The context is left for the team to destroy. */
        CHECK(shmem_team_create_ctx(team, 0, &context) == 0);
        CHECK(shmem_long_sum_reduce(team, dest, source, 512) == 0);
        shmem_team_destroy(team);
    }
    WHEN(contexts) {
        CHECK(shmem_ctx_create(0, &context) == 0);
        shmem_ctx_destroy(context);
    }
    WHEN(lives) {
        shmem_finalize();
        shmem_init();
        CHECK(shmem_long_sum_reduce(SHMEM_TEAM_SHARED, dest, source, 512) == 0);
    }
    NO_OTHERS
}

static long size(void) { return settled() / shmem_n_pes() + status("RssAnon:"); }

int main(int argc, char **argv) {
    CHECK(argc == 3);
    shmem_init();
    /* The first rounds fill the library's pools. */
    for (long round = 0; round < 100; round++) once(argv[1], round);
    long before = size();
    for (long round = 0; round < atol(argv[2]); round++) once(argv[1], round);
    printf("%ld\n", size() - before);
    shmem_finalize();
}
