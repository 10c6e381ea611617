/* A profiling tool and its program in one. The library's own work must not pass through the wrappers. */
#include "common.h"
#include <pshmem.h>

static struct {
    int init, finalize, malloc, barrier, quiet, put, putmem, fetch_add, my_pe, level;
} calls;

void shmem_init(void) { calls.init++, pshmem_init(); }
void shmem_finalize(void) { calls.finalize++, pshmem_finalize(); }
void shmem_barrier_all(void) { calls.barrier++, pshmem_barrier_all(); }
void shmem_quiet(void) { calls.quiet++, pshmem_quiet(); }
void shmem_pcontrol(int level, ...) { calls.level += level, pshmem_pcontrol(level); }
void *shmem_malloc(size_t size) { return calls.malloc++, pshmem_malloc(size); }
int shmem_my_pe(void) { return calls.my_pe++, pshmem_my_pe(); }

void shmem_long_put(long *dest, const long *source, size_t count, int pe) {
    calls.put++, pshmem_long_put(dest, source, count, pe);
}

void shmem_putmem(void *dest, const void *source, size_t count, int pe) {
    calls.putmem++, pshmem_putmem(dest, source, count, pe);
}

long shmem_long_atomic_fetch_add(long *dest, long value, int pe) {
    return calls.fetch_add++, pshmem_long_atomic_fetch_add(dest, value, pe);
}

int main(void) {
    static long lock;
    start();
    shmem_pcontrol(2);
    long *cells = (long *)shmem_malloc(2 * sizeof(long)), value = 40;
    int next = (me + 1) % npes;
    shmem_long_put(cells, &value, 1, next);
    shmem_put(cells + 1, &value, 1, next);
    shmem_barrier_all();
    CHECK(shmem_long_atomic_fetch_add(cells, 1, next) == 40);

    /* A library might build each of these from a wrapped routine, or alias the two. */
    CHECK(shmem_long_atomic_fetch_inc(cells, next) == 41 && shmem_long_fadd(cells, 1, next) == 42);
    shmem_put64(cells + 1, &value, 1, next);
    shmem_set_lock(&lock);
    shmem_clear_lock(&lock);
    shmem_free(shmem_calloc(1, 8));
    shfree(shmalloc(8));
    CHECK(_my_pe() == me && cells[0] == 43 && cells[1] == 40);
    shmem_free(cells);

    finish();
    CHECK(calls.init == 1 && calls.finalize == 1 && calls.malloc == 1 && calls.barrier == 1 && calls.my_pe == 1);
    CHECK(calls.put == 2 && calls.fetch_add == 1 && calls.level == 2 && calls.quiet == 0 && calls.putmem == 0);
    return 0;
}
