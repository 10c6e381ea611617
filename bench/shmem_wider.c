/* More OpenSHMEM timings, on routines and sizes that shmem.c leaves out. Any even number of PEs.
 * Usage: race shmem --source shmem_wider.c. Sticks to the 1.4 API, which every peer has. */
#include <shmem.h>
#include "timing.h"

enum { ROOM = 16 << 20, BURST = 256 };
static long sync_words[3][SHMEM_SYNC_SIZE];
static long *source, *target, *table;
static double *work, *times;
static int partner;
static shmem_ctx_t context;

static void all_meet(void) { shmem_barrier_all(); }

static double slowest(double mine) {
    times[0] = mine;
    shmem_barrier_all();
    shmem_double_max_to_all(times + 1, times, 1, 0, 0, ranks, work, sync_words[2]);
    return times[1];
}

/* The same bytes again and again, with nobody reading them. */
static void put_rate(size_t bytes, long serial) {
    source[0] = serial;
    for (int i = 0; i < 16; i++) shmem_putmem_nbi(target, source, bytes, partner);
    shmem_quiet();
    expect(shmem_long_g(target, partner) == serial, "first word");
}

static void exchange(size_t bytes, long serial) {
    long *inbox = target + serial % 2 * ROOM / 16;
    produce(source, bytes, serial);
    shmem_putmem(inbox, source, bytes, partner);
    shmem_barrier_all();
    consume(inbox, bytes, serial);
}

static void gather(size_t bytes, long serial) {
    shmem_iget32(source, table, 1, 3, bytes / 4, partner);
    expect(((int *)source)[bytes / 4 - 1] == -1, "last element");
}

static void random_update(size_t bytes, long serial) {
    static unsigned long state = 1;
    for (int i = 0; i < BURST; i++) {
        state = state * 6364136223846793005UL + 2 * rank + 1;
        shmem_long_atomic_add(target + (state >> 33) % (bytes / 8), 1, partner);
    }
    shmem_quiet();
}

static void context_put(size_t bytes, long serial) {
    for (int i = 0; i < BURST; i++) shmem_ctx_int_p(context, (int *)target + i, (int)serial, partner);
    shmem_ctx_quiet(context);
    expect(shmem_ctx_int_g(context, (int *)target + BURST - 1, partner) == (int)serial, "last put");
}

static void maximum(size_t bytes, long serial) {
    float *mine = (float *)source, *most = (float *)target;
    size_t last = bytes / 4 - 1;
    mine[last] = serial % 1000 + rank;
    shmem_float_max_to_all(most, mine, bytes / 4, 0, 0, ranks, (float *)work, sync_words[serial % 2]);
    expect(most[last] == serial % 1000 + ranks - 1, "maximum");
    shmem_barrier_all();
}

static void fcollect(size_t bytes, long serial) {
    produce(source, bytes, serial);
    shmem_fcollect64(target, source, bytes / 8, 0, 0, ranks, sync_words[serial % 2]);
    consume(target, bytes * ranks, serial);
    shmem_barrier_all();
}

static void broadcast(size_t bytes, long serial) {
    int root = serial % ranks;
    if (rank == root) produce(source, bytes, serial);
    shmem_broadcast64(target, source, bytes / 8, root, 0, 0, ranks, sync_words[serial % 2]);
    if (rank != root) consume(target, bytes, serial);
    shmem_barrier_all();
}

static void pair_barrier(size_t bytes, long serial) { shmem_barrier(rank & ~1, 0, 2, sync_words[0]); }

/* A block is allocated, filled by a peer, read and freed. */
static void fresh_block(size_t bytes, long serial) {
    long *block = shmem_malloc(bytes);
    expect(block != NULL, "allocation");
    produce(source, 4096, serial);
    for (size_t at = 0; at < bytes; at += 4096) shmem_putmem(block + at / 8, source, 4096, partner);
    shmem_barrier_all();
    consume(block, bytes, serial);
    shmem_free(block);
}

int main(int argc, char **argv) {
    for (int i = 0; i < 3 * SHMEM_SYNC_SIZE; i++) sync_words[i % 3][i / 3] = SHMEM_SYNC_VALUE;
    shmem_init();
    rank = shmem_my_pe();
    ranks = shmem_n_pes();
    expect(ranks % 2 == 0 && ranks <= 64, "needs an even number of PEs, at most 64");
    only = argv[1];
    partner = rank ^ 1;
    source = shmem_calloc(1, ROOM);
    target = shmem_calloc(1, ROOM);
    table = shmem_malloc(1 << 20);
    work = shmem_calloc(1, 2 << 20);
    times = shmem_calloc(2, sizeof *times);
    expect(source && target && table && work && times && !shmem_ctx_create(0, &context), "set-up");
    memset(source, 0, ROOM);
    memset(table, -1, 1 << 20);

    const size_t sizes[] = {40, 600, 10000, 200000, 3000000};
    for (int i = 0; i < 5; i++) measure("put_rate", put_rate, sizes[i], 16);
    for (int i = 0; i < 5; i++) measure("exchange", exchange, sizes[i], 1);
    measure("gather", gather, 10000, 1);
    measure("random_update", random_update, ROOM, BURST);
    measure("context_put", context_put, 4, BURST);
    memset(source, 0, ROOM);
    for (int i = 0; i < 5; i += 2) measure("maximum", maximum, sizes[i], 1);
    for (size_t bytes = 64; bytes <= 256 << 10; bytes *= 64) measure("fcollect", fcollect, bytes, 1);
    for (int i = 1; i < 5; i++) measure("broadcast", broadcast, sizes[i], 1);
    measure("pair_barrier", pair_barrier, 0, 1);
    for (size_t bytes = 3 << 20; bytes <= 48 << 20; bytes *= 16) measure("fresh_block", fresh_block, bytes, 1);
    shmem_ctx_destroy(context);
    shmem_finalize();
    return 0;
}
