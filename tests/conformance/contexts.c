/* Contexts and sessions. */
#include "common.h"

static int received;

static shmem_team_t team_of(shmem_ctx_t ctx) {
    shmem_team_t team = SHMEM_TEAM_INVALID;
    CHECK(shmem_ctx_get_team(ctx, &team) == 0);
    return team;
}

/* Destroying a context completes its puts, which go by its team's numbers. */
static void check_and_destroy(shmem_ctx_t ctx, shmem_team_t team) {
    int size = shmem_team_n_pes(team), member = shmem_team_my_pe(team);
    CHECK(ctx != SHMEM_CTX_INVALID && ctx != SHMEM_CTX_DEFAULT && team_of(ctx) == team);
    received = -1;
    CHECK(shmem_team_sync(team) == 0);
    shmem_ctx_int_put_nbi(ctx, &received, &me, 1, (member + 1) % size);
    shmem_ctx_destroy(ctx);
    CHECK(shmem_team_sync(team) == 0);
    CHECK(received == shmem_team_translate_pe(team, (member + size - 1) % size, SHMEM_TEAM_WORLD));
}

static void check_options(void) {
    const shmem_team_config_t config = {1};
    shmem_team_t team;
    int size = (npes + 1) / 2;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, npes - 1, -2, size, &config, SHMEM_TEAM_NUM_CONTEXTS, &team) == 0);
    for (int bits = 0; bits < 8; bits++) {
        long options = (bits & 1 ? SHMEM_CTX_SERIALIZED : 0) | (bits & 2 ? SHMEM_CTX_PRIVATE : 0) |
                       (bits & 4 ? SHMEM_CTX_NOSTORE : 0);
        shmem_ctx_t ctx;
        CHECK(shmem_ctx_create(options, &ctx) == 0);
        check_and_destroy(ctx, SHMEM_TEAM_WORLD);
        if (team == SHMEM_TEAM_INVALID) continue;
        CHECK(shmem_team_create_ctx(team, options, &ctx) == 0);
        check_and_destroy(ctx, team);
    }
    shmem_team_destroy(team);
}

/* Making a context is not collective, and each has its own handle. */
static void check_many(void) {
    static int count;
    shmem_ctx_t contexts[40];
    for (size_t i = 0; me == 0 && i < LENGTH(contexts); i++) {
        CHECK(shmem_ctx_create(0, &contexts[i]) == 0);
        for (size_t earlier = 0; earlier < i; earlier++) CHECK(contexts[earlier] != contexts[i]);
    }
    for (size_t i = 0; me == 0 && i < LENGTH(contexts); i++) {
        CHECK(shmem_ctx_int_atomic_fetch_inc(contexts[i], &count, npes - 1) == (int)i);
        shmem_ctx_destroy(contexts[i]);
    }
}

/* A team takes its shareable contexts with it. */
static void check_destroying_the_team(void) {
    shmem_team_t team = reversed_team();
    shmem_ctx_t ctx;
    received = -1;
    shmem_barrier_all();
    CHECK(shmem_team_create_ctx(team, 0, &ctx) == 0);
    shmem_ctx_int_put_nbi(ctx, &received, &me, 1, me);
    shmem_team_destroy(team);
    shmem_barrier_all();
    CHECK(received == npes - 1 - me);
}

static void check_invalid_contexts(void) {
    shmem_ctx_t none = SHMEM_CTX_INVALID, ctx = SHMEM_CTX_DEFAULT;
    shmem_team_t team = SHMEM_TEAM_WORLD;
    CHECK(shmem_team_create_ctx(SHMEM_TEAM_INVALID, 0, &ctx) != 0 && ctx == none);
    CHECK(shmem_ctx_get_team(none, &team) != 0 && team == SHMEM_TEAM_INVALID);
    /* These do nothing, and so must not end the job. */
    shmem_ctx_fence(none);
    shmem_ctx_quiet(none);
    shmem_ctx_pe_quiet(none, &me, 1);
    shmem_ctx_session_start(none, 0, NULL, 0);
    shmem_ctx_session_stop(none);
    shmem_ctx_destroy(none);
}

/* A session is a hint, so results are the same however wrong the hint is. */
static void check_sessions(shmem_ctx_t ctx) {
    static int count;
    const shmem_ctx_session_config_t config = {10};
    int next = (me + 1) % npes;
    count = 0;
    shmem_barrier_all();
    shmem_ctx_session_stop(ctx);
    shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, &config, SHMEM_CTX_SESSION_TOTAL_OPS);
    for (int i = 0; i < 100; i++) shmem_ctx_int_atomic_inc(ctx, &count, next);
    shmem_ctx_quiet(ctx);
    CHECK(shmem_ctx_int_atomic_fetch(ctx, &count, next) == 100);
    shmem_ctx_session_start(ctx, 0, NULL, 0);
    shmem_ctx_int_atomic_add(ctx, &count, 11, next);
    shmem_ctx_session_stop(ctx);
    shmem_ctx_quiet(ctx);
    shmem_sync_all();
    CHECK(count == 111);
}

int main(void) {
    shmem_ctx_t ctx;
    start();
    CHECK(team_of(SHMEM_CTX_DEFAULT) == SHMEM_TEAM_WORLD);
    check_options();
    check_many();
    check_destroying_the_team();
    check_invalid_contexts();
    check_sessions(SHMEM_CTX_DEFAULT);
    CHECK(shmem_ctx_create(0, &ctx) == 0);
    check_sessions(ctx);
    shmem_ctx_destroy(ctx);
    return finish();
}
