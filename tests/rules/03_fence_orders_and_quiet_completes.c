#include "rule.h"

/* The longest is past the size at which copies bypass the cache. */
static const size_t LENGTHS[] = {1, 9, 600, 70000, 3 << 20};
enum { MOST = 3 << 20, ROUNDS = 200 };

static long *inbox, *outbox, flag, round_number;

enum how { PUT, PUT_NBI, STORE };

static void send(enum how how, shmem_ctx_t context, size_t len) {
    fill(how == STORE ? shmem_ptr(inbox, right) : outbox, len, me, ++round_number);
    if (how == PUT) shmem_ctx_long_put(context, inbox, outbox, len, right);
    if (how == PUT_NBI) shmem_ctx_long_put_nbi(context, inbox, outbox, len, right);
}

static void fence_keeps_the_flag_behind_the_data(enum how how, shmem_ctx_t context, size_t len) {
    send(how, context, len);
    shmem_ctx_fence(context);
    shmem_ctx_long_atomic_set(context, &flag, round_number, right);
    shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round_number);
    CHECK(holds(inbox, len, left, round_number));
    shmem_ctx_quiet(context);
    shmem_barrier_all();
}

/* The flag goes to another PE and on another context than the data, which a fence would not cover. */
static void quiet_completes_for_everybody(enum how how, shmem_ctx_t context, size_t len) {
    send(how, context, len);
    shmem_ctx_quiet(context);
    shmem_long_atomic_set(&flag, round_number, left);
    shmem_long_wait_until(&flag, SHMEM_CMP_EQ, round_number);
    shmem_ctx_long_get_nbi(context, outbox, inbox, len, (right + 1) % pes);
    shmem_ctx_quiet(context);
    CHECK(holds(outbox, len, right, round_number));
    shmem_barrier_all();
}

static void barrier_includes_a_quiet(size_t len) {
    send(PUT_NBI, SHMEM_CTX_DEFAULT, len);
    shmem_barrier_all();
    CHECK(holds(inbox, len, left, round_number));
    shmem_barrier_all();
}

static void sync_publishes_plain_stores(size_t len) {
    fill(inbox, len, me, ++round_number);
    shmem_sync_all();
    shmem_long_get(outbox, inbox, len, right);
    CHECK(holds(outbox, len, right, round_number));
    shmem_team_sync(WORLD);
}

/* Two PEs each put, quiet, and get what the other puts. Only a get that overtook a put lets both miss. */
static void a_get_does_not_overtake_a_quiet(void) {
    static long words[2][ROUNDS * 16], seen[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        shmem_sync_all();
        if (me > 1) continue;
        shmem_long_p(&words[me][round * 16], 1, 0);
        shmem_quiet();
        seen[round] = shmem_long_g(&words[!me][round * 16], 0);
    }
    shmem_barrier_all();
    for (int round = 0; round < ROUNDS; round++)
        CHECK(shmem_long_g(&seen[round], 0) || shmem_long_g(&seen[round], 1));
}

int main(void) {
    start();
    inbox = longs(MOST);
    outbox = longs(MOST);
    shmem_ctx_t created;
    CHECK(shmem_ctx_create(0, &created) == 0);
    for (size_t i = 0; i < COUNT(LENGTHS); i++) {
        for (enum how how = PUT; how <= STORE; how++) {
            fence_keeps_the_flag_behind_the_data(how, SHMEM_CTX_DEFAULT, LENGTHS[i]);
            fence_keeps_the_flag_behind_the_data(how, created, LENGTHS[i]);
            quiet_completes_for_everybody(how, SHMEM_CTX_DEFAULT, LENGTHS[i]);
            quiet_completes_for_everybody(how, created, LENGTHS[i]);
        }
        barrier_includes_a_quiet(LENGTHS[i]);
        sync_publishes_plain_stores(LENGTHS[i]);
    }
    if (pes > 1) a_get_does_not_overtake_a_quiet();
    shmem_finalize();
}
