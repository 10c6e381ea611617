/* On PE 0 one thread is in a call that can end only after the other has been through many calls of its own. */
#include "rule.h"

enum call { WAIT, LOCK, BARRIER, MALLOC, REDUCE, CALLS };

static enum call call;
static long go[CALLS], lock, other_lock, counter, value;
static shmem_team_t team;

static void block(void) {
    if (call == WAIT) shmem_long_wait_until(&go[call], SHMEM_CMP_EQ, 1);
    if (call == LOCK) shmem_set_lock(&lock), shmem_clear_lock(&lock);
    if (call == BARRIER) shmem_barrier_all();
    if (call == MALLOC) shmem_free(longs(1));
    if (call == REDUCE) CHECK(shmem_long_sum_reduce(WORLD, &value, &value, 1) == 0);
}

static void make_progress(void) {
    shmem_ctx_t context;
    shmem_team_t child = split(team, 0, 1, pes);
    CHECK(shmem_team_create_ctx(child, 0, &context) == 0);
    shmem_set_lock(&other_lock);
    shmem_ctx_long_atomic_inc(context, &counter, right);
    shmem_ctx_destroy(context);
    shmem_clear_lock(&other_lock);
    CHECK(shmem_team_sync(child) == 0 && shmem_long_g(&counter, right) == call + 1);
    shmem_team_destroy(child);
    if (call == LOCK && me == pes - 1) shmem_clear_lock(&lock);
    shmem_long_atomic_set(&go[call], 1, right);
}

static void *on_pe_0(void *thread) {
    if (thread) dawdle(), make_progress();
    else block();
    return NULL;
}

int main(void) {
    start_threaded();
    team = split(WORLD, 0, 1, pes);
    for (call = 0; call < CALLS; call++) {
        if (call == LOCK && me == pes - 1) shmem_set_lock(&lock);
        shmem_barrier_all();
        if (me == 0) in_threads(2, on_pe_0);
        else make_progress(), block();
    }
    shmem_finalize();
}
