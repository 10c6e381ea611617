/* What every C test uses. */
#ifndef CHECK_H
#define CHECK_H

#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>

/* Unlike assert, it is never compiled out. */
#define CHECK(...)                                                                    \
    do {                                                                              \
        if (!(__VA_ARGS__)) {                                                         \
            fprintf(stderr, "%s:%d: %s: failed: %s\n", __FILE__, __LINE__, __func__, #__VA_ARGS__); \
            _Exit(99);                                                                \
        }                                                                             \
    } while (0)

#endif
