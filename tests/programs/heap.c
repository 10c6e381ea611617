/* Checks what the symmetric heap costs, and what it refuses. Usage: heap SCENARIO [NUMBER] */
#include "usage.h"

/* Room for the library's own pages, even if the kernel makes them huge ones. */
#define SLACK (8 * MIB)

static int me, pes;

static int on_how_many_pes(int condition) {
    static int count;
    count = condition;
    shmem_barrier_all();
    CHECK(shmem_int_sum_reduce(SHMEM_TEAM_WORLD, &count, &count, 1) == 0);
    return count;
}

static char *granted(char *block, size_t len) {
    CHECK(block);
    shmem_char_p(block + len - 1, me + 1, (me + 1) % pes);
    shmem_barrier_all();
    CHECK(block[len - 1] == (me + pes - 1) % pes + 1);
    return block;
}

static void refused(void *block) { CHECK(on_how_many_pes(!block) == pes); }

static void grows(void) {
    long before = settled(), own = status("RssShmem:");
    char *block = granted(shmem_calloc(400, MIB), 400 * MIB);
    CHECK(settled() - before < pes * SLACK);
    memset(block, 1, 32 * MIB);
    CHECK(status("RssShmem:") - own >= 32 * MIB && settled() - before < pes * (32 * MIB + SLACK));
}

/* The library may keep some pages for reuse. A block above the freed ones keeps the heap from just shrinking. */
static void gives_back(const char *scenario) {
    enum { PIECES = 128 };
    char *blocks[PIECES];
    int count = strcmp(scenario, "pieces") == 0 ? PIECES : 1;
    long before = settled(), own = status("RssShmem:"), len = PIECES / count * MIB;
    for (int i = 0; i < count; i++) blocks[i] = memset(granted(shmem_malloc(len), len), 1, len);
    char *above = granted(shmem_malloc(1), 1), kept = *above;
    CHECK(status("RssShmem:") - own >= (PIECES - 2) * MIB);
    SCENARIOS
    WHEN(free) shmem_free(blocks[0]);
    WHEN(pieces) for (int i = 0; i < count; i++) shmem_free(blocks[i * 37 % count]);
    WHEN(realloc) CHECK((blocks[0] = shmem_realloc(blocks[0], 100)) && blocks[0][99] == 1);
    WHEN(finalize) {
        shmem_finalize();
        shmem_init();
        above = &kept;
    }
    NO_OTHERS
    CHECK(settled() - before < pes * (32 * MIB + SLACK) && status("RssShmem:") - own < 32 * MIB + SLACK);
    CHECK(*above == kept);
}

static void has_size(size_t size) {
    refused(shmem_malloc(size + 1));
    char *all = granted(shmem_malloc(size), size);
    refused(shmem_malloc(1));
    refused(shmem_calloc(1, 1));
    refused(shmem_align(64, 1));
    refused(shmem_realloc(all, size + 1));
    shmem_free(all);
    shmem_free(granted(shmem_malloc(size), size));
}

static void refuses_the_impossible(void) {
    refused(shmem_malloc((size_t)1 << 60));
    refused(shmem_malloc(SIZE_MAX));
    refused(shmem_calloc(SIZE_MAX / 8, 8));
    refused(shmem_align((size_t)1 << 60, 8));
    granted(shmem_malloc(8), 8);
}

static void hints(size_t size) {
    const long known[] = {SHMEM_MALLOC_ATOMICS_REMOTE, SHMEM_MALLOC_SIGNAL_REMOTE,
                          SHMEM_MALLOC_ATOMICS_REMOTE | SHMEM_MALLOC_SIGNAL_REMOTE};
    for (int i = 0; i < 3; i++) {
        refused(shmem_malloc_with_hints(size + 1, known[i]));
        char *block = granted(shmem_malloc_with_hints(size / 2 + 1, known[i]), size / 2 + 1);
        refused(shmem_malloc_with_hints(size / 2, known[i]));
        shmem_free(block);
    }
    refused(shmem_malloc_with_hints(8, 1L << 40));
    granted(shmem_malloc_with_hints(size, 0), size);
}

/* Whatever the heap's size turns out to be, all PEs reach its end together and the program can still allocate. */
static void fills_up(void) {
    int blocks = 0;
    for (char *block; (block = shmem_malloc(8 * MIB)); blocks++) granted(block, 8 * MIB);
    refused(NULL);
    char *volatile own = malloc(32 * MIB);
    CHECK(blocks > 0 && own);
    free(own);
}

int main(int argc, char **argv) {
    CHECK(argc >= 2);
    const char *scenario = argv[1];
    shmem_init();
    me = shmem_my_pe();
    pes = shmem_n_pes();
    SCENARIOS
    WHEN(grows) grows();
    WHEN(gives_back) gives_back(argv[2]);
    WHEN(has_size) has_size(atol(argv[2]));
    WHEN(refuses_the_impossible) refuses_the_impossible();
    WHEN(hints) hints(atol(argv[2]));
    WHEN(fills_up) fills_up();
    WHEN(too_much) refused(shmem_malloc((size_t)1 << 60));
    WHEN(nothing) {
        shmem_barrier_all();
        printf("%ld\n", status("VmHWM:"));
    }
    NO_OTHERS
    shmem_finalize();
}
