/* shmem_global_exit is in test_launcher.py, since the launcher's status is part of what it does. */
#include "rule.h"

static int is_initialized(void) {
    int answer = -1;
    shmem_query_initialized(&answer);
    return answer;
}

static void one_life(long life) {
    static long arrivals, lasting;
    CHECK(!is_initialized());
    start();
    long *block = longs(1000);
    CHECK(block[0] == 0 && shmem_long_g(&lasting, right) == life);
    shmem_team_t team = split(WORLD, 0, 1, pes);
    start();
    start();
    for (long inner = 1; inner <= 2; inner++) {
        if (me == inner % pes) dawdle();
        shmem_long_atomic_inc(&arrivals, 0);
        shmem_finalize();
        CHECK(is_initialized() && shmem_long_atomic_fetch(&arrivals, 0) >= (2 * life + inner) * pes);
    }
    shmem_long_p(block, me + 1, right);
    shmem_quiet();
    CHECK(shmem_team_sync(team) == 0 && block[0] == left + 1);
    if (me == 0) dawdle();
    shmem_long_p(&lasting, life + 1, right);
    shmem_finalize();
    CHECK(!is_initialized() && lasting == life + 1);
}

int main(void) {
    for (long life = 0; life < 3; life++) one_life(life);
}
