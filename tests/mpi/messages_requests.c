/* Requests in odd states and in great numbers. Those in great numbers would not end in time if each cost more. */
#include "messages.h"
#include <malloc.h>
#include <unistd.h>

/* Its successor is missing from older systems. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum { LONG = 300007, MANY = 200000 };

static bool was_cancelled(MPI_Request *request) {
    MPI_Status status;
    int flag;
    CHECK(MPI_Wait(request, &status) == MPI_SUCCESS && MPI_Test_cancelled(&status, &flag) == MPI_SUCCESS);
    return flag;
}

/* Rank 0 calls only `look` until it has been told that rank 1's long send is complete. */
static void move_only_by(void (*look)(void)) {
    static int is_sent;
    shmem_init();
    if (rank == 0) {
        MPI_Request request;
        char *buffer = acquire(LONG);
        MPI_Irecv(buffer, LONG, MPI_BYTE, 1, 1, WORLD, &request);
        while (!__atomic_load_n(&is_sent, __ATOMIC_ACQUIRE)) look();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(holds(buffer, LONG, 1));
        receive_filled(1, 1, 2);
        release(buffer);
    } else {
        send_filled(1, 0, 2);
        send_filled(LONG, 0, 1);
        shmem_int_atomic_set(&is_sent, 1, 0);
    }
    shmem_barrier_all();
    is_sent = 0;
    shmem_finalize();
}

static void probe_an_old_message(void) { MPI_Iprobe(1, 2, WORLD, &(int){0}, MPI_STATUS_IGNORE); }
static void test_nothing(void) { MPI_Test(&(MPI_Request){MPI_REQUEST_NULL}, &(int){0}, MPI_STATUS_IGNORE); }

static void test_in_openshmem(void) {
    static int never;
    shmem_int_test(&never, SHMEM_CMP_EQ, 1);
}

SCENARIO(transfers_advance_in_every_test, 2) {
    move_only_by(probe_an_old_message);
    move_only_by(test_nothing);
    move_only_by(test_in_openshmem);
}

SCENARIO(an_exchange_with_the_null_process_and_nobody_can_be_cancelled, 1) {
    MPI_Request request;
    int word = 0;
    MPI_Isendrecv_replace(&word, 1, MPI_INT, MPI_PROC_NULL, 0, 0, 0, WORLD, &request);
    MPI_Cancel(&request);
    CHECK(was_cancelled(&request));
}

SCENARIO(a_request_fails_to_the_handler_of_its_freed_communicator, 2) {
    MPI_Comm comm;
    MPI_Request request;
    char *buffer = filled(LONG, 0);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    if (rank == 0) MPI_Irecv(buffer, LONG - 1, MPI_BYTE, 1, 0, comm, &request);
    else MPI_Isend(buffer, LONG, MPI_BYTE, 0, 0, comm, &request);
    MPI_Comm_free(&comm);
    CHECK(class_of(MPI_Wait(&request, MPI_STATUS_IGNORE)) == (rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
    release(buffer);
}

SCENARIO(many_sends_are_cancelled_in_reverse_order, 2) {
    static MPI_Request requests[MANY];
    for (int delivers_first = 0; delivers_first < 2; delivers_first++) {
        for (int i = 0; rank == 0 && i < MANY; i++) MPI_Issend(&rank, 1, MPI_INT, 1, 0, WORLD, &requests[i]);
        if (delivers_first) meet();
        for (int i = MANY - 1; rank == 0 && i >= 0; i--) MPI_Cancel(&requests[i]);
        for (int i = 0; rank == 0 && i < MANY; i++) CHECK(was_cancelled(&requests[i]));
        meet();
    }
    int is_any_left;
    MPI_Iprobe(0, 0, WORLD, &is_any_left, MPI_STATUS_IGNORE);
    CHECK(!is_any_left);
}

SCENARIO(many_collectives_are_waited_for_in_reverse_order, 2) {
    static MPI_Request requests[MANY];
    static int sums[MANY];
    for (int i = 0; i < MANY; i++) {
        sums[i] = i;
        MPI_Iallreduce(MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, WORLD, &requests[i]);
        if (rank == 1 && i % 10 == 0) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    for (int i = MANY - 1; i >= 0; i--) CHECK(MPI_Wait(&requests[i], MPI_STATUS_IGNORE) == MPI_SUCCESS && sums[i] == 2 * i);
}

SCENARIO(buffered_sends_behind_a_stuck_one_leave_nothing, 2) {
    enum { STUCK = 40000, ROUNDS = 2000 };
    static char room[3 * STUCK], data[STUCK];
    MPI_Buffer_attach(room, sizeof room);
    if (rank == 0) MPI_Bsend(data, STUCK, MPI_BYTE, 1, 1, WORLD);
    int before = mallinfo().uordblks;
    for (int i = 0; i < ROUNDS; i++) {
        if (rank == 0) CHECK(MPI_Bsend(data, STUCK, MPI_BYTE, 1, 2, WORLD) == MPI_SUCCESS);
        else MPI_Recv(data, STUCK, MPI_BYTE, 0, 2, WORLD, MPI_STATUS_IGNORE);
        meet();
    }
    CHECK(mallinfo().uordblks < before + 4 * STUCK);
    if (rank == 1) MPI_Recv(data, STUCK, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Buffer_detach(&(void *){0}, &(int){0});
}

/* Rank 1 keeps rank 0's channel full until rank 2 has had a long message from rank 0. */
SCENARIO(a_rank_that_always_has_a_message_ready_starves_no_other, 3) {
    int is_over = 0;
    MPI_Request request;
    char *buffer = filled(LONG, 1);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Isend(buffer, LONG, MPI_BYTE, 2, 1, WORLD, &request);
        while (!is_over) {
            usleep(200);
            MPI_Recv(&is_over, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
        }
    } else if (rank == 1) {
        MPI_Irecv(NULL, 0, MPI_BYTE, 2, 0, WORLD, &request);
        while (!is_over) {
            MPI_Test(&request, &is_over, MPI_STATUS_IGNORE);
            MPI_Send(&is_over, 1, MPI_INT, 0, 0, WORLD);
        }
    } else {
        usleep(20000);
        receive_filled(LONG, 0, 1);
        MPI_Isend(NULL, 0, MPI_BYTE, 1, 0, WORLD, &request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    release(buffer);
}
