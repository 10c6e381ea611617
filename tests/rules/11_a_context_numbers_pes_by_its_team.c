/* That a team's contexts end with it is shown by the error for using one afterwards, in test_errors.py. */
#include "rule.h"

enum { LEN = 5000 };

static void numbers_are_the_teams(int first, int stride, int size) {
    static long identity, put, added, strided, signalled;
    static uint64_t signal;
    identity = me;
    put = added = strided = signalled = signal = 0;
    shmem_barrier_all();
    shmem_team_t team = split(WORLD, first, stride, size), owner;
    long expected = 0, mine = me + 1;
    if (team != SHMEM_TEAM_INVALID) {
        shmem_ctx_t context;
        CHECK(shmem_team_create_ctx(team, 0, &context) == 0);
        CHECK(shmem_ctx_get_team(context, &owner) == 0 && owner == team);
        for (int member = 0; member < size; member++)
            CHECK(shmem_ctx_long_g(context, &identity, member) == first + member * stride);
        int member = shmem_team_my_pe(team), next = (member + 1) % size;
        shmem_ctx_long_p(context, &put, mine, next);
        shmem_ctx_long_atomic_add(context, &added, mine, next);
        shmem_ctx_long_iput(context, &strided, &mine, 2, 2, 1, next);
        shmem_ctx_long_put_signal(context, &signalled, &mine, 1, &signal, mine, SHMEM_SIGNAL_SET, next);
        shmem_ctx_pe_quiet(context, &next, 1);
        expected = first + (member + size - 1) % size * stride + 1;
    }
    shmem_team_destroy(team);
    shmem_barrier_all();
    CHECK(put == expected && added == expected && strided == expected);
    CHECK(signalled == expected && signal == (uint64_t)expected);
}

static void destruction_completes_transfers(int whole_team) {
    static long inbox[LEN], outbox[LEN], fetched[LEN];
    shmem_team_t team = split(WORLD, 0, 1, pes);
    shmem_ctx_t context;
    CHECK(shmem_team_create_ctx(team, 0, &context) == 0);
    fill(outbox, LEN, me, whole_team);
    shmem_sync_all();
    shmem_ctx_long_put_nbi(context, inbox, outbox, LEN, right);
    shmem_ctx_long_get_nbi(context, fetched, outbox, LEN, right);
    if (whole_team) shmem_team_destroy(team);
    else shmem_ctx_destroy(context);
    CHECK(holds(fetched, LEN, right, whole_team));
    shmem_sync_all();
    CHECK(holds(inbox, LEN, left, whole_team));
}

int main(void) {
    start();
    shmem_ctx_t none = SHMEM_CTX_DEFAULT;
    CHECK(shmem_team_create_ctx(SHMEM_TEAM_INVALID, 0, &none) != 0 && none == SHMEM_CTX_INVALID);
    shmem_ctx_fence(none);
    shmem_ctx_quiet(none);
    shmem_ctx_destroy(none);

    numbers_are_the_teams(pes - 1, -1, pes);
    if (pes > 1) numbers_are_the_teams(1, 2, pes / 2);
    destruction_completes_transfers(0);
    destruction_completes_transfers(1);
    shmem_finalize();
}
