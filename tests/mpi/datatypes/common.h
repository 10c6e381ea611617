/* Checks and seeded random numbers. */
#ifndef COMMON_H
#define COMMON_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

/* Says which case is under way, for a check that fails. */
static char context[200];

#define CHECK(...)                                                                                 \
    do {                                                                                           \
        if (!(__VA_ARGS__)) {                                                                      \
            fprintf(stderr, "%s:%d: %s: failed: %s\n", __FILE__, __LINE__, context, #__VA_ARGS__); \
            _Exit(99);                                                                             \
        }                                                                                          \
    } while (0)

static uint64_t seed;

static inline uint64_t random_bits(void) {
    uint64_t bits = seed += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static inline long between(long least, long most) { return least + random_bits() % (most - least + 1); }
static inline long lesser(long one, long other) { return one < other ? one : other; }
static inline long greater(long one, long other) { return one > other ? one : other; }

#endif
