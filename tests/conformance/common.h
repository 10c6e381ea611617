/* What the chapters share: the spelling of calls, test data, and reports that name the case. */
#ifndef COMMON_H
#define COMMON_H

#define _POSIX_C_SOURCE 200809L

#include "check.h"
#include "types.h"
#include <string.h>
#include <time.h>

/* With GENERIC the same bodies go through the C11 macros or the C++ overloads. */
#ifdef GENERIC
#define CALL(name, routine, ...) shmem_##routine(__VA_ARGS__)
#define CTX_CALL(name, routine, ...) shmem_##routine(__VA_ARGS__)
#else
#define CALL(name, routine, ...) shmem_##name##_##routine(__VA_ARGS__)
#define CTX_CALL(name, routine, ...) shmem_ctx_##name##_##routine(__VA_ARGS__)
#endif

#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* Bytes on each side of a destination that must keep the value UNTOUCHED. */
enum { GUARD = 32, UNTOUCHED = 0xA5 };

static int me, npes;

/* One checker serves many routines, so a line number alone does not say what failed. */
static char current_case[200];
#define CASE(...) snprintf(current_case, sizeof current_case, __VA_ARGS__)
#define EXPECT(...) ((__VA_ARGS__) ? (void)0 : fail(__FILE__, __LINE__, #__VA_ARGS__))

static inline void fail(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: PE %d of %d: %s: failed: %s\n", file, line, me, npes, current_case, condition);
    _Exit(99);
}

static inline void locate(void) {
    me = shmem_my_pe();
    npes = shmem_n_pes();
}

static inline void start(void) {
    shmem_init();
    locate();
}

static inline int finish(void) {
    shmem_finalize();
    /* So that a PE that leaves early with status 0 does not pass. */
    puts("passed");
    return 0;
}

/* Lets other PEs get ahead, so that a routine which fails to wait is caught. Nothing depends on the duration. */
static inline void dawdle(void) {
    struct timespec pause = {0, 300000};
    nanosleep(&pause, NULL);
}

static inline uint64_t scramble(uint64_t seed) {
    for (int round = 0; round < 3; round++) {
        seed = (seed + 0x632BE59BD9B4E019u) * 0xD1342543DE82EF95u;
        seed ^= seed >> 29;
    }
    return seed;
}

/* Fills every bit of an integer type, or the whole significand of a real one. Half of the values are negative. */
#define VALUE(T, seed) ((T)(int64_t)scramble(seed))

enum { NOISE_BYTES = (1 << 20) + (1 << 12), NOISE_SEEDS = 4093 };

/* NOISE_BYTES bytes that depend only on the seed, so any PE can tell what another sent. */
static inline const unsigned char *noise(size_t seed) {
    static uint64_t *words;
    if (!words) {
        size_t count = (NOISE_BYTES + NOISE_SEEDS) / 8 + 1;
        CHECK(words = (uint64_t *)malloc(8 * count));
        for (size_t i = 0; i < count; i++) words[i] = scramble(i);
    }
    return (const unsigned char *)words + seed % NOISE_SEEDS;
}

static inline int untouched(const void *start, size_t bytes) {
    const unsigned char *first = (const unsigned char *)start;
    return bytes == 0 || (*first == UNTOUCHED && memcmp(first, first + 1, bytes - 1) == 0);
}

static inline int guards_hold(const void *start, size_t bytes) {
    return untouched((const char *)start - GUARD, GUARD) && untouched((const char *)start + bytes, GUARD);
}

static inline void clear_with_guards(void *start, size_t bytes) {
    memset((char *)start - GUARD, UNTOUCHED, bytes + 2 * GUARD);
}

/* The team of all PEs, numbered backwards. */
static inline shmem_team_t reversed_team(void) {
    shmem_team_config_t config = {1};
    shmem_team_t team;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, npes - 1, -1, npes, &config, SHMEM_TEAM_NUM_CONTEXTS, &team) == 0);
    return team;
}

#endif
