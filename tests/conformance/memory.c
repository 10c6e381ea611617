/* The symmetric heap. */
#include "common.h"

static const size_t SIZES[] = {1, 24, 4099, 131075, 1048583};

/* Leaves noise(me) in the block. It needs no barrier first, because an allocation ends with one. */
static void check_symmetric(void *block, size_t size) {
    int next = (me + 1) % npes;
    CHECK(block && (uintptr_t)block % __alignof__(long double) == 0);
    shmem_putmem(block, noise(next), size, next);
    shmem_barrier_all();
    CHECK(memcmp(block, noise(me), size) == 0);
}

static void check_blocks_are_distinct(void) {
    static const long hints[] = {0, SHMEM_MALLOC_ATOMICS_REMOTE, SHMEM_MALLOC_SIGNAL_REMOTE,
                                 SHMEM_MALLOC_ATOMICS_REMOTE | SHMEM_MALLOC_SIGNAL_REMOTE};
    void *blocks[2 * LENGTH(SIZES)];
    for (size_t i = 0; i < LENGTH(blocks); i++) {
        size_t size = SIZES[i / 2];
        blocks[i] = i % 2 ? shmem_malloc(size) : shmem_malloc_with_hints(size, hints[i / 2 % LENGTH(hints)]);
        check_symmetric(blocks[i], size);
        memcpy(blocks[i], noise(100 + i), size);
    }
    for (size_t i = 0; i < LENGTH(blocks); i++) {
        CHECK(memcmp(blocks[i], noise(100 + i), SIZES[i / 2]) == 0);
        shmem_free(blocks[i]);
    }
}

/* The block is likely to be one just dirtied, and it is read on a PE that may have come late. */
static void check_calloc(size_t size) {
    void *dirty = shmem_malloc(3 * size), *zeros = calloc(3, size), *seen = malloc(3 * size);
    memset(dirty, 0xFF, 3 * size);
    shmem_free(dirty);
    if (me == 0) dawdle();
    void *block = shmem_calloc(3, size);
    shmem_getmem(seen, block, 3 * size, (me + 1) % npes);
    CHECK(memcmp(seen, zeros, 3 * size) == 0);
    shmem_free(block);
    free(zeros);
    free(seen);
}

static void check_alignment(void) {
    for (size_t alignment = sizeof(void *); alignment <= 16 << 20; alignment *= 8) {
        void *spacer = shmem_malloc(1), *block = shmem_align(alignment, 100);
        CHECK(block && (uintptr_t)block % alignment == 0);
        check_symmetric(block, 100);
        shmem_free(block);
        shmem_free(spacer);
    }
}

static void check_realloc(void) {
    static const size_t sizes[] = {10, 5000, 1048583, 70, 131075, 1};
    void *block = NULL, *obstacles[LENGTH(sizes)];
    for (size_t i = 0, old = 0; i < LENGTH(sizes); old = sizes[i++]) {
        block = shmem_realloc(block, sizes[i]);
        CHECK(block && memcmp(block, noise(me), old < sizes[i] ? old : sizes[i]) == 0);
        /* So that the next growth may have to move. */
        obstacles[i] = shmem_malloc(sizes[i]);
        check_symmetric(block, sizes[i]);
    }
    CHECK(shmem_realloc(block, SIZE_MAX / 2) == NULL && memcmp(block, noise(me), 1) == 0);
    CHECK(shmem_realloc(block, 0) == NULL);
    for (size_t i = 0; i < LENGTH(sizes); i++) shmem_free(obstacles[i]);
}

static void check_refusals(void) {
    CHECK(shmem_malloc(SIZE_MAX) == NULL && shmem_malloc(SIZE_MAX / 2) == NULL);
    CHECK(shmem_align(4096, SIZE_MAX - 100) == NULL);
    CHECK(shmem_calloc(SIZE_MAX / 2, 2) == NULL);
}

/* These have no barrier, so one PE can make them alone. */
static void check_empty_requests(void) {
    if (me != 0) return;
    CHECK(shmem_malloc(0) == NULL && shmem_malloc_with_hints(0, 0) == NULL && shmem_align(64, 0) == NULL);
    CHECK(shmem_calloc(0, 8) == NULL && shmem_calloc(8, 0) == NULL);
    shmem_free(NULL);
}

static void check_barriers(void) {
    static int before_malloc, before_free;
    if (me == 0) dawdle();
    shmem_int_p(&before_malloc, 1, (me + 1) % npes);
    void *block = shmem_malloc(8);
    CHECK(before_malloc == 1);
    if (me == 0) dawdle();
    shmem_int_p(&before_free, 1, (me + 1) % npes);
    shmem_free(block);
    CHECK(before_free == 1);
}

int main(void) {
    start();
    check_empty_requests();
    check_refusals();
    check_blocks_are_distinct();
    for (size_t i = 0; i < LENGTH(SIZES); i++) check_calloc(SIZES[i]);
    check_alignment();
    check_realloc();
    check_barriers();
    return finish();
}
