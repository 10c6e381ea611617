/* Several threads in the library at once. */
#include "messages.h"
#include <pthread.h>
#include <stdatomic.h>

enum { THREADS = 4, ROUNDS = 150 };

/* The calling thread takes part, having been the library's only user until now. */
static void in_threads(void *(*work)(void *)) {
    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int number = THREADS - 1; number >= 0; number--) {
        numbers[number] = number;
        if (number) CHECK(pthread_create(&threads[number], NULL, work, &numbers[number]) == 0);
        else work(&numbers[0]);
    }
    for (int number = 1; number < THREADS; number++) pthread_join(threads[number], NULL);
}

static void *converse(void *number) {
    int tag = *(int *)number;
    uint64_t state = tag;
    for (int turn = 0; turn < 2 * ROUNDS; turn++)
        (rank == turn % 2 ? send_filled : receive_filled)(draw_length(&state), !rank, tag);
    return NULL;
}

SCENARIO(threads_hold_their_own_conversations, 2) {
    meet();
    in_threads(converse);
}

static atomic_bool is_seen[THREADS * ROUNDS];

static void *share_out(void *number) {
    for (int round = 0; round < ROUNDS; round++) {
        int tag = *(int *)number * ROUNDS + round, length;
        if (rank == 0) {
            send_filled(draw_length(&(uint64_t){tag}), 1, tag);
            continue;
        }
        MPI_Message message;
        MPI_Status status;
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, &status);
        MPI_Get_count(&status, MPI_BYTE, &length);
        char *buffer = acquire(length);
        MPI_Mrecv(buffer, length, MPI_BYTE, &message, MPI_STATUS_IGNORE);
        CHECK(holds(buffer, length, status.MPI_TAG) && !atomic_exchange(&is_seen[status.MPI_TAG], true));
        release(buffer);
    }
    return NULL;
}

SCENARIO(threads_share_out_messages_by_matched_probes, 2) { in_threads(share_out); }

static void *pass_round(void *argument) {
    int number = *(int *)argument, next = (number + 1) % THREADS;
    for (int lap = 0; lap < 5; lap++) EACH_CLASS(length) {
        if (number > 0) receive_filled(length, rank, number);
        send_filled(length, rank, next);
        if (number == 0) receive_filled(length, rank, number);
    }
    return NULL;
}

SCENARIO(blocked_threads_wake_for_their_own_ranks_sends, 1) { in_threads(pass_round); }

static MPI_Request doomed;

static void *cancel_or_wait(void *number) {
    MPI_Request request = doomed;
    if (*(int *)number == 1) MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (*(int *)number == 0) converse(number), MPI_Cancel(&request);
    return NULL;
}

SCENARIO(a_thread_cancels_what_another_waits_for, 2) {
    MPI_Irecv(NULL, 0, MPI_BYTE, !rank, CONTROL_TAG, WORLD, &doomed);
    in_threads(cancel_or_wait);
}
