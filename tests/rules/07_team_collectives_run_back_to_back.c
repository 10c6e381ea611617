/* Nothing comes between the calls, and each thread has a team of its own. */
#include "rule.h"

enum { THREADS = 4, ROUNDS = 30, MOST = 9001, KINDS = 5 };
static const size_t LENGTHS[] = {1, 3, MOST, 1, 200, 2};

static shmem_team_t teams[THREADS];
static long *sources[THREADS], *dests[THREADS];

/* Each call has buffers of its own, so that only the library's memory is reused. */
static void one_round(long thread, long round) {
    shmem_team_t team = teams[thread];
    int member = shmem_team_my_pe(team), size = shmem_team_n_pes(team), root = round % size;
    size_t len = LENGTHS[round % COUNT(LENGTHS)], room = (size_t)MOST * pes;
    long tag = round * THREADS + thread, *source = sources[thread], *dest[KINDS];
    for (int kind = 0; kind < KINDS; kind++) dest[kind] = dests[thread] + (round % 2 * KINDS + kind) * room;
    fill(source, len * size, member, tag);

    CHECK(shmem_long_broadcast(team, dest[0], source, len, root) == 0);
    CHECK(shmem_long_max_reduce(team, dest[1], source, len) == 0);
    CHECK(shmem_long_fcollect(team, dest[2], source, len) == 0);
    CHECK(shmem_long_alltoall(team, dest[3], source, len) == 0);
    CHECK(shmem_long_collect(team, dest[4], source, len) == 0);

    CHECK(holds(dest[0], len, root, tag) && holds(dest[1], len, size - 1, tag));
    for (int peer = 0; peer < size; peer++) {
        CHECK(holds(dest[2] + peer * len, len, peer, tag) && holds(dest[4] + peer * len, len, peer, tag));
        for (size_t i = 0; i < len; i++) CHECK(dest[3][peer * len + i] == mark(peer, tag, member * len + i));
    }
}

static void *all_rounds(void *thread) {
    for (long round = 0; round < ROUNDS && teams[(long)thread] != SHMEM_TEAM_INVALID; round++)
        one_round((long)thread, round);
    return NULL;
}

/* A root has nothing to wait for, and so is the likeliest to run ahead and overwrite what is not yet read. */
static void one_root_broadcasts_many_times(void) {
    static long values[300], copies[300];
    fill(values, COUNT(values), me, 0);
    for (size_t i = 0; i < COUNT(values); i++) {
        if (me == pes - 1 && i % 100 == 1) dawdle();
        CHECK(shmem_long_broadcast(WORLD, &copies[i], &values[i], 1, 0) == 0);
    }
    CHECK(holds(copies, COUNT(copies), 0, 0));
}

int main(void) {
    start_threaded();
    teams[0] = WORLD;
    teams[1] = SHMEM_TEAM_SHARED;
    teams[2] = split(WORLD, pes - 1, -1, pes);
    teams[3] = split(WORLD, 0, 2, (pes + 1) / 2);
    for (int thread = 0; thread < THREADS; thread++) {
        sources[thread] = longs(MOST * pes);
        dests[thread] = longs(2 * KINDS * MOST * pes);
    }
    one_root_broadcasts_many_times();
    in_threads(THREADS, all_rounds);
    shmem_finalize();
}
