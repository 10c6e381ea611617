/* The setting for collectives: a group of PEs, which is a team or an active set, and buffers in each kind of memory. */
#ifndef GROUP_H
#define GROUP_H

#include "common.h"

enum { MOST_PES = 12, GROUP_BYTES = MOST_PES * NOISE_BYTES + 2 * GUARD };

static struct {
    char label[60];
    /* Member i is PE first + i * stride. On other PEs `me` is -1. */
    int first, stride, size, me;
    shmem_team_t team;
    /* Null for a team. */
    long *sync;
    unsigned char *source, *dest;
} group;

/* In bytes, on each side of the sizes at which the library changes its method. */
static const size_t SHORT_LENGTHS[] = {0, 1, 8, 9, 100, 3001};
static const size_t LONG_LENGTHS[] = {8191, 8209, 131075, 1048583};

/* A generic call only picks a routine, so it is spared the slow cases. */
#ifdef GENERIC
enum { THOROUGH = 0 };
#else
enum { THOROUGH = 1 };
#endif

static inline size_t elements_in(size_t bytes, size_t size) {
    return (bytes + size - 1) / size;
}

/* Every PE calls this, each with its own group, and then takes part in the same barriers whether a member or not. */
static inline void join(int first, int stride, int size, int on_heap) {
    static long double statics[2 * GROUP_BYTES / sizeof(long double)];
    static unsigned char *heap;
    if (!heap) heap = (unsigned char *)shmem_malloc(2 * GROUP_BYTES);
    CHECK(heap && npes <= MOST_PES);
    snprintf(group.label, sizeof group.label, "%d from %d by %d, %s", size, first, stride, on_heap ? "heap" : "static");
    group.first = first;
    group.stride = stride;
    group.size = size;
    group.me = -1;
    for (int member = 0; member < size; member++) {
        if (first + member * stride == me) group.me = member;
    }
    group.source = (on_heap ? heap : (unsigned char *)statics) + GUARD;
    group.dest = group.source + GROUP_BYTES;
}

static inline int sync_is_restored(void) {
    for (int i = 0; group.sync && i < SHMEM_SYNC_SIZE; i++) {
        if (group.sync[i] != SHMEM_SYNC_VALUE) return 0;
    }
    return 1;
}

static inline void on_every_team(void (*body)(void)) {
    for (int on_heap = 0; on_heap < 2; on_heap++) {
        group.team = SHMEM_TEAM_WORLD;
        join(0, 1, npes, on_heap);
        body();
    }
    /* Every other PE, counting down from the last. The rest stand by. */
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, npes - 1, -2, (npes + 1) / 2, NULL, 0, &group.team) == 0);
    join(npes - 1, -2, (npes + 1) / 2, 1);
    body();
    shmem_team_destroy(group.team);
}

#endif
