/* Buffering, progress and crowds. */
#include "messages.h"
#include <sys/resource.h>

enum { DOCUMENTED_EAGER_LIMIT = 32 << 10 };

static int eager_limit(void) {
    const char *setting = getenv("RUSHMEM_EAGER_LIMIT");
    return setting ? atoi(setting) : DOCUMENTED_EAGER_LIMIT;
}

SCENARIO(sends_up_to_the_eager_limit_need_no_receive, 2) {
    /* Many rounds, since the method changes as the engine learns. */
    for (int round = 0; round < 200; round++) {
        for (int tag = 0; tag < 8; tag++) send_filled(eager_limit() >> tag, !rank, tag);
        for (int tag = 7; tag >= 0; tag--) receive_filled(eager_limit() >> tag, !rank, tag);
    }
}

SCENARIO(a_million_isends_are_received_in_reverse_order, 2) {
    enum { MILLION = 1000000 };
    int *numbers = (int *)acquire(MILLION * sizeof(int));
    if (rank == 0) {
        MPI_Request *requests = malloc(MILLION * sizeof *requests);
        for (int tag = 0; tag < MILLION; tag++) {
            numbers[tag] = ~tag;
            MPI_Isend(&numbers[tag], 1, MPI_INT, 1, tag, WORLD, &requests[tag]);
        }
        for (int tag = 0; tag < MILLION; tag++) MPI_Wait(&requests[tag], MPI_STATUS_IGNORE);
        free(requests);
    } else {
        for (int tag = MILLION - 1; tag >= 0; tag--) {
            MPI_Recv(&numbers[tag], 1, MPI_INT, tag % 2 ? 0 : MPI_ANY_SOURCE, tag, WORLD, MPI_STATUS_IGNORE);
            CHECK(numbers[tag] == ~tag);
        }
    }
    release((char *)numbers);
}

/* With a search through a list for each message, this would take hours. */
SCENARIO(many_posted_receives_are_met_in_reverse_order, 2) {
    enum { MANY = 300000 };
    static int numbers[MANY];
    static MPI_Request requests[MANY];
    for (int tag = 0; rank == 1 && tag < MANY; tag++)
        MPI_Irecv(&numbers[tag], 1, MPI_INT, tag % 2 ? 0 : MPI_ANY_SOURCE, tag, WORLD, &requests[tag]);
    MPI_Barrier(WORLD);
    for (int tag = MANY - 1; tag >= 0; tag--) {
        if (rank == 0) MPI_Send(&(int){~tag}, 1, MPI_INT, 1, tag, WORLD);
        else MPI_Wait(&requests[tag], MPI_STATUS_IGNORE);
        CHECK(rank == 0 || numbers[tag] == ~tag);
    }
}

/* A flood is several times what a rank may hold. */
enum { FLOOD_MESSAGES = 80000, FLOOD_LENGTH = 8000, MOST_HELD_KIB = 200 << 10 };

static void check_peak_memory(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    CHECK(usage.ru_maxrss < MOST_HELD_KIB);
}

SCENARIO(a_flood_of_sends_fills_no_memory, 2) {
    for (int number = 0, is_there; number < FLOOD_MESSAGES; number++) {
        /* The receiver lets the engine take in all that it will, and then falls behind again. */
        for (int look = 0; rank == 1 && number % 8000 == 0 && look < 100000; look++)
            MPI_Iprobe(0, CONTROL_TAG, WORLD, &is_there, MPI_STATUS_IGNORE);
        (rank == 0 ? send_filled : receive_filled)(FLOOD_LENGTH, !rank, number % 1000);
    }
    check_peak_memory();
}

SCENARIO(a_flood_of_isends_fills_no_memory_and_hides_no_later_message, 2) {
    static MPI_Request requests[FLOOD_MESSAGES];
    char *buffer = filled(FLOOD_LENGTH, 1);
    for (int number = 0; rank == 0 && number < FLOOD_MESSAGES; number++)
        MPI_Isend(buffer, FLOOD_LENGTH, MPI_BYTE, 1, 1, WORLD, &requests[number]);
    meet();
    for (int number = 0; number < FLOOD_MESSAGES; number++) {
        if (rank == 0) MPI_Wait(&requests[number], MPI_STATUS_IGNORE);
        else receive_filled(FLOOD_LENGTH, 0, 1);
    }
    check_peak_memory();
    release(buffer);
}

/* Rank 0 starts transfers and calls `wait`. Rank 1 makes the other half of each before it calls `wait` too. */
static void transfer_during(void (*wait)(void)) {
    enum { MOST = 300 };
    EACH_CLASS(length) for (int is_sending = 0; is_sending < 2; is_sending++) {
        /* More than any queue holds. */
        int count = length < 100000 ? MOST : 3;
        MPI_Request requests[MOST];
        char *buffers[MOST];
        for (int tag = 0; tag < count; tag++) {
            if (rank == 1) {
                (is_sending ? receive_filled : send_filled)(length, 0, tag);
                continue;
            }
            buffers[tag] = filled(length, is_sending ? tag : MOST);
            if (is_sending) MPI_Isend(buffers[tag], length, MPI_BYTE, 1, tag, WORLD, &requests[tag]);
            else MPI_Irecv(buffers[tag], length, MPI_BYTE, 1, tag, WORLD, &requests[tag]);
        }
        wait();
        for (int tag = 0; rank == 0 && tag < count; tag++) {
            MPI_Wait(&requests[tag], MPI_STATUS_IGNORE);
            CHECK(holds(buffers[tag], length, tag));
            release(buffers[tag]);
        }
    }
}

static void in_a_barrier(void) { MPI_Barrier(WORLD); }

static void for_a_put(void) {
    static int arrived, expected;
    if (rank == 0) shmem_int_wait_until(&arrived, SHMEM_CMP_GE, ++expected);
    else shmem_int_atomic_inc(&arrived, 0);
}

SCENARIO(transfers_advance_in_a_barrier, 2) { transfer_during(in_a_barrier); }

SCENARIO(transfers_advance_in_openshmem_waits, 2) {
    shmem_init();
    transfer_during(shmem_barrier_all);
    transfer_during(for_a_put);
    shmem_finalize();
}

static void all_send_to_all(int rounds) {
    MPI_Request requests[ranks];
    char *buffers[ranks];
    for (int round = 0; round < rounds; round++) {
#define LENGTH_BETWEEN(from, to) draw_length(&(uint64_t){(round * ranks + (from)) * ranks + (to)})
        for (int peer = 0; peer < ranks; peer++) {
            int length = LENGTH_BETWEEN(rank, peer);
            buffers[peer] = filled(length, rank);
            MPI_Isend(buffers[peer], length, MPI_BYTE, peer, rank, WORLD, &requests[peer]);
        }
        for (int peer = 0; peer < ranks; peer++) receive_filled(LENGTH_BETWEEN(peer, rank), peer, peer);
        for (int peer = 0; peer < ranks; peer++) MPI_Wait(&requests[peer], MPI_STATUS_IGNORE), release(buffers[peer]);
    }
}

SCENARIO(a_few_ranks_all_send_to_all_many_times, 5) { all_send_to_all(100); }

SCENARIO(a_crowd_all_sends_to_all, 40) { all_send_to_all(3); }

/* Each sender changes from a quiet peer to a busy one on the way, and not all can be busy ones. */
SCENARIO(a_crowd_floods_one_rank_in_order, 40) {
    enum { EACH = 2000 };
    int counts[ranks], words[100];
    memset(counts, 0, sizeof counts);
    for (int number = 0; rank > 0 && number < EACH; number++) {
        for (int at = 0; at < LENGTH(words); at++) words[at] = number;
        MPI_Send(words, 1 + number % LENGTH(words), MPI_INT, 0, 1, WORLD);
    }
    for (int left = (ranks - 1) * EACH; rank == 0 && left > 0; left--) {
        MPI_Status status;
        MPI_Recv(words, LENGTH(words), MPI_INT, MPI_ANY_SOURCE, 1, WORLD, &status);
        int number = counts[status.MPI_SOURCE]++;
        CHECK(words[0] == number && words[number % LENGTH(words)] == number);
    }
}

SCENARIO(sends_outlive_their_senders_finalize, 3) {
    for (int tag = 0; tag < 2000; tag++) {
        if (rank > 0) send_filled(tag, 0, tag);
        else receive_filled(tag, 2, tag);
    }
    for (int tag = 0; rank == 0 && tag < 2000; tag++) receive_filled(tag, 1, tag);
}
