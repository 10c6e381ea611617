/* Checks an atomic operation by what it does to one guarded cell on the next PE, which no other PE touches. */
#ifndef CELL_H
#define CELL_H

#include "ring.h"

/* Of opposite signs at 32 bits and at 64, so their sum fits. It carries from one half into the other. */
#define NEGATIVE(T) ((T)(int64_t)0xB5C3A596F0E1D2C3u)
#define POSITIVE(T) ((T)(int64_t)0x6A5B4C3D7E6F5A4Bu)
#define TOP_BIT_FLIPPED(T, value) ((T)((uint64_t)(value) ^ (uint64_t)1 << (8 * sizeof(T) - 1)))

static inline void place(const void *value, size_t size) {
    unsigned char image[2 * GUARD + 8];
    memset(image, UNTOUCHED, sizeof image);
    memcpy(image + GUARD, value, size);
    shmem_putmem(ring.dest - GUARD, image, sizeof image, ring.next);
    shmem_quiet();
}

static inline int holds(const void *value, size_t size) {
    unsigned char image[2 * GUARD + 8];
    complete();
    shmem_getmem(image, ring.dest - GUARD, sizeof image, ring.next);
    return memcmp(image + GUARD, value, size) == 0 && guards_hold(image + GUARD, size);
}

/* The statement, which sees `cell`, `old` and `pe`, must change the cell from `before` to `after`. */
#define UPDATES(T, before, after, ...)                                              \
    do {                                                                            \
        T *cell = (T *)ring.dest, old = (before), wanted = (after);                 \
        int pe = ring.target;                                                       \
        CASE("%s, %s", #T, ring.label);                                             \
        place(&old, sizeof old);                                                    \
        __VA_ARGS__;                                                                \
        if (!holds(&wanted, sizeof wanted)) fail(__FILE__, __LINE__, #__VA_ARGS__); \
    } while (0)

/* The call must also return the old value. */
#define FETCHES(T, before, after, call) UPDATES(T, before, after, if (call != old) fail(__FILE__, __LINE__, #call))

/* The call must also leave the old value in `fetched` by the next quiet. */
#define FETCHES_LATER(T, before, after, call)                                                          \
    do {                                                                                               \
        T area[2 * GUARD / sizeof(T) + 1], *fetched = area + GUARD / sizeof(T);                        \
        clear_with_guards(fetched, sizeof(T));                                                         \
        UPDATES(T, before, after, call);                                                               \
        if (*fetched != (before) || !guards_hold(fetched, sizeof(T))) fail(__FILE__, __LINE__, #call); \
    } while (0)

#endif
