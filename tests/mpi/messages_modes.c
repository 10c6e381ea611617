/* The ways of sending and receiving. */
#include "messages.h"

typedef int Blocking(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int Requesting(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

enum { STANDARD, SYNCHRONOUS, BUFFERED, READY, MODES };
static Blocking *const BLOCKING[] = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
static Requesting *const IMMEDIATE[] = {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend};
static Requesting *const PERSISTENT[] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init};

static void attach(int length) { MPI_Buffer_attach(acquire(length), length); }

static void detach(void) {
    char *space;
    int length;
    MPI_Buffer_detach(&space, &length);
    blank(space, length);
    release(space);
}

static void send_in_mode(int mode, bool is_blocking, int length, int tag) {
    MPI_Request request = MPI_REQUEST_NULL;
    char *buffer = filled(length, tag);
    attach(length + MPI_BSEND_OVERHEAD);
    if (is_blocking) BLOCKING[mode](buffer, length, MPI_BYTE, 1, tag, WORLD);
    else IMMEDIATE[mode](buffer, length, MPI_BYTE, 1, tag, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(request == MPI_REQUEST_NULL);
    blank(buffer, length);
    detach();
    release(buffer);
}

SCENARIO(every_mode_reaches_a_posted_receive, 2) {
    int tag = 0;
    EACH_CLASS(length) for (int way = 0; way < 2 * MODES; way++, tag++) {
        if (rank == 0) {
            meet();
            send_in_mode(way / 2, way % 2, length, tag);
            continue;
        }
        MPI_Request request;
        MPI_Status status;
        char *buffer = acquire(length);
        MPI_Irecv(buffer, length, MPI_BYTE, 0, tag, WORLD, &request);
        meet();
        MPI_Wait(&request, &status);
        CHECK(describes(&status, 0, tag, length) && holds(buffer, length, tag));
        release(buffer);
    }
}

SCENARIO(every_mode_waits_for_a_late_receive, 2) {
    int tag = 0;
    EACH_CLASS(length) for (int way = 0; way < 2 * READY; way++, tag++) {
        if (rank == 0) {
            send_in_mode(way / 2, way % 2, length, tag);
        } else {
            MPI_Probe(0, tag, WORLD, MPI_STATUS_IGNORE);
            receive_filled(length, 0, tag);
        }
    }
}

SCENARIO(a_synchronous_send_is_not_done_before_its_receive, 2) {
    EACH_CLASS(length) {
        if (rank == 1) {
            MPI_Probe(0, 1, WORLD, MPI_STATUS_IGNORE);
            meet();
            meet();
            receive_filled(length, 0, 1);
            continue;
        }
        int is_done = false;
        MPI_Request request;
        char *buffer = filled(length, 1);
        MPI_Issend(buffer, length, MPI_BYTE, 1, 1, WORLD, &request);
        meet();
        for (int look = 0; look < 100 && !is_done; look++) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        CHECK(!is_done);
        meet();
        while (!is_done) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        release(buffer);
    }
}

SCENARIO(a_buffered_send_needs_no_receive, 2) {
    EACH_CLASS(length) {
        attach(2 * (length + MPI_BSEND_OVERHEAD));
        for (int tag = 0; tag < 2; tag++) {
            char *buffer = filled(length, tag);
            MPI_Bsend(buffer, length, MPI_BYTE, !rank, tag, WORLD);
            blank(buffer, length);
            release(buffer);
        }
        meet();
        for (int tag = 1; tag >= 0; tag--) receive_filled(length, !rank, tag);
        detach();
    }
}

SCENARIO(ranks_in_a_ring_exchange_at_once, 3) {
    int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    EACH_CLASS(length) {
        MPI_Status status;
        MPI_Request request;
        char *out = filled(length, rank), *in = acquire(length);
        MPI_Sendrecv(out, length, MPI_BYTE, next, 1, in, length, MPI_BYTE, previous, 1, WORLD, &status);
        CHECK(describes(&status, previous, 1, length) && holds(in, length, previous));
        MPI_Sendrecv_replace(in, length, MPI_BYTE, previous, 2, next, 2, WORLD, &status);
        CHECK(describes(&status, next, 2, length) && holds(in, length, rank));
        MPI_Isendrecv(out, length, MPI_BYTE, previous, 3, in, length, MPI_BYTE, next, 3, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(holds(in, length, next));
        release(in), release(out);
    }
}

SCENARIO(a_persistent_request_takes_new_contents_each_time, 2) {
    EACH_CLASS(length) for (int mode = 0; mode < MODES; mode++) {
        MPI_Request request;
        MPI_Status status;
        char *buffer = acquire(length);
        attach(3 * (length + MPI_BSEND_OVERHEAD));
        if (rank == 0) PERSISTENT[mode](buffer, length, MPI_BYTE, 1, mode, WORLD, &request);
        else MPI_Recv_init(buffer, length, MPI_BYTE, MPI_ANY_SOURCE, mode, WORLD, &request);
        for (int round = 0; round < 3; round++) {
            if (rank == 0) fill(buffer, length, round), meet();
            MPI_Startall(1, &request);
            if (rank == 1) meet();
            MPI_Wait(&request, &status);
            CHECK(request != MPI_REQUEST_NULL);
            CHECK(rank == 0 || (describes(&status, 0, mode, length) && holds(buffer, length, round)));
        }
        MPI_Wait(&request, &status);
        CHECK(describes(&status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0));
        MPI_Request_free(&request);
        detach();
        release(buffer);
    }
}

SCENARIO(a_freed_send_still_arrives, 2) {
    EACH_CLASS(length) {
        MPI_Request request;
        char *buffer = filled(length, 1);
        MPI_Isend(buffer, length, MPI_BYTE, !rank, 1, WORLD, &request);
        MPI_Request_free(&request);
        receive_filled(length, !rank, 1);
        meet();
        release(buffer);
    }
}

SCENARIO(a_rank_sends_to_itself, 1) {
    EACH_CLASS(length) for (int mode = STANDARD; mode <= SYNCHRONOUS; mode++) {
        MPI_Request request;
        MPI_Status status;
        char *out = filled(length, 1), *in = acquire(length);
        IMMEDIATE[mode](out, length, MPI_BYTE, rank, 1, WORLD, &request);
        receive_filled(length, rank, 1);
        MPI_Wait(&request, MPI_STATUS_IGNORE);

        MPI_Irecv(in, length, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, &request);
        BLOCKING[mode](out, length, MPI_BYTE, 0, 2, MPI_COMM_SELF);
        MPI_Wait(&request, &status);
        CHECK(describes(&status, 0, 2, length) && holds(in, length, 1));
        release(in), release(out);
    }
}

SCENARIO(nothing_comes_from_the_null_process, 1) {
    char buffer[8];
    MPI_Status status;
    MPI_Message message;
    blank(buffer, 8);
    for (int mode = 0; mode < MODES; mode++) BLOCKING[mode](buffer, 8, MPI_BYTE, MPI_PROC_NULL, 1, WORLD);
    MPI_Recv(buffer, 8, MPI_BYTE, MPI_PROC_NULL, 1, WORLD, &status);
    CHECK(describes(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0));
    MPI_Mprobe(MPI_PROC_NULL, 1, WORLD, &message, &status);
    CHECK(message == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(buffer, 8, MPI_BYTE, &message, &status);
    CHECK(describes(&status, MPI_PROC_NULL, MPI_ANY_TAG, 0) && is_blank(buffer, 8));
}
