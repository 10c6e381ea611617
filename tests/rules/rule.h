/* What the programs for the standard's rules share. */
#ifndef RULE_H
#define RULE_H

#include "check.h"
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <time.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define WORLD SHMEM_TEAM_WORLD

/* The PEs stand in a ring. */
static int me, pes, left, right;

static inline void note_place(void) {
    me = shmem_my_pe();
    pes = shmem_n_pes();
    left = (me + pes - 1) % pes;
    right = (me + 1) % pes;
}

static inline void start(void) {
    shmem_init();
    note_place();
}

static inline void start_threaded(void) {
    int provided = -1;
    CHECK(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) == 0 && provided == SHMEM_THREAD_MULTIPLE);
    note_place();
}

/* Makes a PE late, so that a missing wait shows. No check relies on how long this takes. */
static inline void dawdle(void) { nanosleep(&(struct timespec){.tv_nsec = 3000000}, NULL); }

static inline long *longs(size_t count) {
    long *block = shmem_calloc(count, sizeof *block);
    CHECK(block);
    return block;
}

/* Data from the wrong PE, round or place has another value. */
static inline long mark(int pe, long round, size_t index) { return (round + 1) << 40 | (long)pe << 32 | index; }

static inline void fill(long *array, size_t count, int pe, long round) {
    for (size_t i = 0; i < count; i++) array[i] = mark(pe, round, i);
}

/* Backwards, since the end of a copy is the part most likely to be late. */
static inline int holds(const long *array, size_t count, int pe, long round) {
    while (count--)
        if (array[count] != mark(pe, round, count)) return 0;
    return 1;
}

static inline shmem_team_t split(shmem_team_t parent, int first, int stride, int size) {
    shmem_team_t team;
    CHECK(shmem_team_split_strided(parent, first, stride, size, NULL, 0, &team) == 0);
    return team;
}

/* Calls `work` in `count` threads at once, each with its number. */
static inline void in_threads(long count, void *(*work)(void *)) {
    pthread_t threads[count];
    for (long i = 0; i < count; i++) CHECK(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
    for (long i = 0; i < count; i++) CHECK(pthread_join(threads[i], NULL) == 0);
}

#endif
