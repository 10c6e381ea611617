/* Ranks and threads that all want the same elements, or the same lock. */
#include "windows.h"
#include <pthread.h>

enum { THREADS = 2, LONGS = 10000, HOT = 4, ROUNDS = 25, SINGLES = 40, TURNS = 100 };

static struct window window;
static long ones[LONGS];
static double halves[LONGS];
static MPI_Datatype every_other;

/* The window has longs, and then doubles. Loops and single operations meet at the first few of each. */
static void *accumulate(void *tickets) {
    MPI_Aint longs = window.starts[0], doubles = longs + sizeof ones;
    MPI_Win win = window.win;
    long *ticket = tickets;
    for (int round = 0; round < ROUNDS; round++) {
        OK(MPI_Accumulate(ones, LONGS, MPI_LONG, 0, longs, LONGS, MPI_LONG, MPI_SUM, win));
        for (int single = 0; single < SINGLES; single++) {
            OK(MPI_Fetch_and_op(ones, ticket++, MPI_LONG, 0, longs, MPI_SUM, win));
            OK(MPI_Accumulate(halves, 1, MPI_DOUBLE, 0, doubles, 1, MPI_DOUBLE, MPI_SUM, win));
            if (single % 4) continue;
            OK(MPI_Accumulate(ones, HOT, MPI_LONG, 0, longs, HOT, MPI_LONG, MPI_SUM, win));
            OK(MPI_Accumulate(halves, HOT, MPI_DOUBLE, 0, doubles, 1, every_other, MPI_SUM, win));
        }
        OK(MPI_Win_flush(0, win));
    }
    return NULL;
}

static int by_value(const void *one, const void *other) { return *(const long *)one - *(const long *)other; }

static void no_update_is_lost(enum kind kind) {
    enum { TICKETS = THREADS * ROUNDS * SINGLES };
    long tickets[TICKETS], *all = calloc(ranks, sizeof tickets), rounds = ranks * THREADS * ROUNDS;
    pthread_t threads[THREADS];
    window = make(kind, sizeof ones + sizeof halves);
    OK(MPI_Win_lock_all(0, window.win));
    for (int at = 0; at < THREADS; at++)
        CHECK(!pthread_create(&threads[at], NULL, accumulate, tickets + at * ROUNDS * SINGLES));
    for (int at = 0; at < THREADS; at++) CHECK(!pthread_join(threads[at], NULL));
    OK(MPI_Win_unlock_all(window.win));
    OK(MPI_Gather(tickets, TICKETS, MPI_LONG, all, TICKETS, MPI_LONG, 0, WORLD));
    if (me == 0) {
        long *longs = window.own;
        double *doubles = (double *)(longs + LONGS);
        for (int at = 0; at < LONGS; at++) {
            CHECK(longs[at] == rounds * (1 + (at == 0) * SINGLES + (at < HOT) * SINGLES / 4));
            CHECK(doubles[at] * 2 == rounds * ((at == 0) * SINGLES + (at < 2 * HOT && at % 2 == 0) * SINGLES / 4));
        }
        qsort(all, ranks * TICKETS, sizeof(long), by_value);
        for (int at = 1; at < ranks * TICKETS; at++) CHECK(all[at - 1] < all[at]);
    }
    free(all);
    unmake(window);
}

/* Two counts that writers raise one after the other, and readers must find equal. */
static void locks_exclude(enum kind kind) {
    window = make(kind, 2 * sizeof(int));
    int home = ranks - 1, counts[2];
    for (int turn = 0; turn < 3 * TURNS; turn++) {
        int mode = (turn + me) % 3;
        OK(mode == 2 ? MPI_Win_lock_all(0, window.win)
                     : MPI_Win_lock(mode ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, home, 0, window.win));
        for (int at = 0; at < 2; at++) {
            MPI_Aint place = window.starts[home] + at * sizeof(int);
            OK(MPI_Get(&counts[at], 1, MPI_INT, home, place, 1, MPI_INT, window.win));
            OK(MPI_Win_flush(home, window.win));
            counts[at]++;
            if (mode == 0) OK(MPI_Put(&counts[at], 1, MPI_INT, home, place, 1, MPI_INT, window.win));
            if (turn % 50 == 0) usleep(100);
        }
        OK(mode == 2 ? MPI_Win_unlock_all(window.win) : MPI_Win_unlock(home, window.win));
        CHECK(counts[0] == counts[1]);
    }
    OK(MPI_Barrier(WORLD));
    CHECK(me != home || *(int *)window.own == ranks * TURNS);
    unmake(window);
}

/* The readers overlap, and stop only once the writer has been in. */
static void readers_let_a_writer_in(void) {
    window = make(ALLOCATE, sizeof(int));
    for (int flag = 0; !flag;) {
        if (me == 0) usleep(10000);
        OK(MPI_Win_lock(me ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, 0, 0, window.win));
        if (me == 0) flag = *(int *)window.own = 1;
        if (me != 0) OK(MPI_Get(&flag, 1, MPI_INT, 0, 0, 1, MPI_INT, window.win));
        usleep(1000);
        OK(MPI_Win_unlock(0, window.win));
    }
    unmake(window);
}

/* Ranks 0 and 1 talk while they share a lock. All others ask for it exclusively between their two requests. */
static void waiting_writers_let_a_reader_join(void) {
    window = make(ALLOCATE, sizeof(int));
    int count;
    if (me == 0) OK(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window.win));
    OK(MPI_Barrier(WORLD));
    if (me == 1) usleep(200000);
    if (me != 0) OK(MPI_Win_lock(me == 1 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, 0, 0, window.win));
    OK(MPI_Get(&count, 1, MPI_INT, 0, 0, 1, MPI_INT, window.win));
    OK(MPI_Win_flush(0, window.win));
    if (me < 2) {
        OK(MPI_Sendrecv_replace(&count, 1, MPI_INT, 1 - me, 0, 1 - me, 0, WORLD, MPI_STATUS_IGNORE));
        CHECK(count == 0);
    } else {
        count++;
        OK(MPI_Put(&count, 1, MPI_INT, 0, 0, 1, MPI_INT, window.win));
    }
    OK(MPI_Win_unlock(0, window.win));
    OK(MPI_Barrier(WORLD));
    CHECK(me != 0 || *(int *)window.own == ranks - 2);
    unmake(window);
}

/* A put must land after its target has cleared the cell, and before that looks at it. */
static void active_epochs_order_a_ring(enum kind kind) {
    window = make(kind, sizeof(int));
    int next = (me + 1) % ranks, *cell = window.own;
    MPI_Group after = group_of(next), before = group_of((me + ranks - 1) % ranks);
    for (int turn = 1; turn <= TURNS; turn++) {
        if (turn % 30 == me) usleep(6000);
        *cell = 0;
        OK(turn % 3 ? MPI_Win_post(before, 0, window.win) : MPI_Win_fence(0, window.win));
        if (turn % 3) OK(MPI_Win_start(after, 0, window.win));
        OK(MPI_Put(&turn, 1, MPI_INT, next, window.starts[next], 1, MPI_INT, window.win));
        OK(turn % 3 ? MPI_Win_complete(window.win) : MPI_Win_fence(0, window.win));
        if (turn % 3 == 1) OK(MPI_Win_wait(window.win));
        while (turn % 3 == 2 && !ASK(MPI_Win_test, window.win)) {}
        CHECK(*cell == turn);
    }
    OK(MPI_Group_free(&after));
    OK(MPI_Group_free(&before));
    unmake(window);
}

static void test(void) {
    for (int at = 0; at < LONGS; at++) ones[at] = 1, halves[at] = 0.5;
    OK(MPI_Type_vector(HOT, 1, 2, MPI_DOUBLE, &every_other));
    OK(MPI_Type_commit(&every_other));
    const enum kind kinds[] = {MALLOC, ALLOCATE, ATTACHED_ALLOC_MEM};
    for (int at = 0; at < 3; at++) {
        no_update_is_lost(kinds[at]);
        locks_exclude(kinds[at]);
        active_epochs_order_a_ring(kinds[at]);
    }
    readers_let_a_writer_in();
    waiting_writers_let_a_reader_join();
}
