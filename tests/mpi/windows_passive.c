/* Rank 1 stays out of the library until rank 0 has done all that it wants to its memory. */
#include "windows.h"
#include <signal.h>
#include <stdio.h>

enum { INTS = 300000 };

static void operate(MPI_Win win, MPI_Aint start, int ints) {
    static int values[INTS], found[INTS];
    int one = 1, three = 3;
    MPI_Datatype every_other;
    OK(MPI_Type_vector(ints / 2, 1, 2, MPI_INT, &every_other));
    OK(MPI_Type_commit(&every_other));
    for (int at = 0; at < ints; at++) values[at] = 2;
    OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win));
    OK(MPI_Put(values, ints - 1, MPI_INT, 1, start + sizeof(int), ints - 1, MPI_INT, win));
    OK(MPI_Win_flush(1, win));
    OK(MPI_Accumulate(values, ints / 2, MPI_INT, 1, start + sizeof(int), 1, every_other, MPI_PROD, win));
    OK(MPI_Fetch_and_op(&one, found, MPI_INT, 1, start + 2 * sizeof(int), MPI_SUM, win));
    OK(MPI_Compare_and_swap(values, &three, found + 1, MPI_INT, 1, start + 2 * sizeof(int), win));
    OK(MPI_Win_unlock(1, win));
    CHECK(found[0] == 2 && found[1] == 3);
    OK(MPI_Win_lock_all(0, win));
    OK(MPI_Get(found, ints, MPI_INT, 1, start, ints, MPI_INT, win));
    OK(MPI_Win_flush(1, win));
    for (int at = 1; at < ints; at++) CHECK(found[at] == (at % 2 ? 4 : 2));
    OK(MPI_Put(&one, 1, MPI_INT, 1, start, 1, MPI_INT, win));
    OK(MPI_Win_unlock_all(win));
    OK(MPI_Type_free(&every_other));
}

static void await_stop(int pid) {
    char path[40], state = 0;
    sprintf(path, "/proc/%d/stat", pid);
    while (state != 'T') {
        FILE *file = fopen(path, "r");
        CHECK(fscanf(file, "%*d %*s %c", &state) == 1 && !fclose(file));
        usleep(1000);
    }
}

/* If `stops`, not even a thread of the target's can run. */
static void exercise(MPI_Win win, MPI_Aint start, volatile int *own, int ints, int stops) {
    int pid = getpid();
    OK(MPI_Bcast(&pid, 1, MPI_INT, 1, WORLD));
    if (me == 0) {
        if (stops) await_stop(pid);
        operate(win, start, ints);
        if (stops) CHECK(!kill(pid, SIGCONT));
    } else {
        if (stops) raise(SIGSTOP);
        while (!own[0]) {}
        for (int at = 1; at < ints; at++) CHECK(own[at] == (at % 2 ? 4 : 2));
    }
}

/* A rank that polls a window must still move its messages, which the rank that it waits for needs first. */
static void polling_moves_messages(void) {
    static char message[1 << 20];
    struct window window = make(ALLOCATE, sizeof(int));
    MPI_Request request;
    OK(MPI_Win_lock_all(0, window.win));
    for (int turn = 1, seen = 0; turn <= 2; turn++) {
        if (me == 0) {
            OK(MPI_Ssend(message, sizeof message, MPI_CHAR, 1, 0, WORLD));
            OK(MPI_Accumulate(&turn, 1, MPI_INT, 1, 0, 1, MPI_INT, MPI_REPLACE, window.win));
            OK(MPI_Win_flush(1, window.win));
            continue;
        }
        OK(MPI_Irecv(message, sizeof message, MPI_CHAR, 0, 0, WORLD, &request));
        while (turn == 1 && *(volatile int *)window.own != turn) OK(MPI_Win_sync(window.win));
        while (turn == 2 && seen != turn) {
            OK(MPI_Fetch_and_op(NULL, &seen, MPI_INT, 1, 0, MPI_NO_OP, window.win));
            OK(MPI_Win_flush(1, window.win));
        }
        OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    OK(MPI_Win_unlock_all(window.win));
    unmake(window);
}

static void test(void) {
    int has_kernel = !getenv("RUSHMEM_COPY") && (!getenv("KERNEL") || kernel("stops_short")), stack[100] = {0};
    for (enum kind kind = 0; kind < KINDS; kind++) {
        struct window window = make(kind, INTS * sizeof(int));
        exercise(window.win, window.starts[1], window.own, INTS, has_kernel || !is_private(kind));
        unmake(window);
    }
    MPI_Win win;
    OK(MPI_Win_create(stack, sizeof stack, 1, MPI_INFO_NULL, WORLD, &win));
    exercise(win, 0, stack, 100, has_kernel);
    OK(MPI_Win_free(&win));
    polling_moves_messages();
}
