/* The setting for one-sided routines: each PE acts on the next, in each kind of memory, with and without a context. */
#ifndef RING_H
#define RING_H

#include "common.h"

enum { RING_BYTES = NOISE_BYTES + 2 * GUARD };

static struct {
    char label[40];
    /* SHMEM_CTX_INVALID selects the forms that take no context. */
    shmem_ctx_t ctx;
    /* Numbers in the world team. */
    int next, previous;
    /* The number of `next` in the context's team. */
    int target;
    /* Symmetric, with room for NOISE_BYTES and guards. */
    unsigned char *source, *dest;
} ring;

#define EITHER(plain, with_context) (ring.ctx == SHMEM_CTX_INVALID ? plain : with_context)
#define TYPED(name, routine, ...) \
    EITHER(CALL(name, routine, __VA_ARGS__), CTX_CALL(name, routine, ring.ctx, __VA_ARGS__))
#define UNTYPED(routine, ...) EITHER(shmem_##routine(__VA_ARGS__), shmem_ctx_##routine(ring.ctx, __VA_ARGS__))

static inline void complete(void) {
    EITHER(shmem_quiet(), shmem_ctx_quiet(ring.ctx));
}

static inline void on_every_ring(void (*body)(void)) {
    static long double statics[2 * RING_BYTES / sizeof(long double)];
    unsigned char *heap = (unsigned char *)shmem_malloc(2 * RING_BYTES);
    shmem_team_t reversed = reversed_team();
    shmem_ctx_t ctx;
    CHECK(heap && shmem_team_create_ctx(reversed, 0, &ctx) == 0);
    ring.next = (me + 1) % npes;
    ring.previous = (me + npes - 1) % npes;
    for (int on_heap = 0; on_heap < 2; on_heap++) {
        for (int with_ctx = 0; with_ctx < 2; with_ctx++) {
            snprintf(ring.label, sizeof ring.label, "%s%s", on_heap ? "heap" : "static", with_ctx ? ", context" : "");
            ring.ctx = with_ctx ? ctx : SHMEM_CTX_INVALID;
            ring.target = with_ctx ? npes - 1 - ring.next : ring.next;
            ring.source = (on_heap ? heap : (unsigned char *)statics) + GUARD;
            ring.dest = ring.source + RING_BYTES;
            CASE("%s", ring.label);
            body();
            shmem_barrier_all();
        }
    }
    shmem_ctx_destroy(ctx);
    shmem_team_destroy(reversed);
    shmem_free(heap);
}

#endif
