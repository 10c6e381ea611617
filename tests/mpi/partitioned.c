/* Partitioned transfers round a ring, against a model of where each int must land. */
#include "objects.h"
#include <pthread.h>

enum { THREADS = 4, GAP = -1 };
static int next, previous;

/* `count` elements in each partition. An element is `width` ints, with a gap after each if it is wider than one. */
typedef struct {
    int partitions, count, width;
} Shape;

typedef struct {
    Shape shape;
    int *data, stride, per_partition, total;
    MPI_Request request;
} End;

static End make(Shape shape, int sends) {
    End end = {shape, NULL, shape.width > 1 ? 2 : 1, shape.count * shape.width, 0, MPI_REQUEST_NULL};
    MPI_Datatype spaced, type;
    end.total = end.per_partition * shape.partitions;
    end.data = malloc(sizeof(int) * end.stride * end.total + 1);
    OK(MPI_Type_create_resized(MPI_INT, 0, sizeof(int) * end.stride, &spaced));
    OK(MPI_Type_contiguous(shape.width, spaced, &type));
    OK(MPI_Type_commit(&type));
    MPI_Comm comm = MPI_COMM_WORLD;
    OK(sends ? MPI_Psend_init(end.data, shape.partitions, shape.count, type, next, 5, comm, MPI_INFO_NULL, &end.request)
             : MPI_Precv_init(end.data, shape.partitions, shape.count, type, previous, 5, comm, MPI_INFO_NULL, &end.request));
    OK(MPI_Type_free(&type));
    OK(MPI_Type_free(&spaced));
    return end;
}

static int value(int rank, int round, int index) { return index * 100 + round * 10 + rank; }

static void fill(End *send, int round, int partition) {
    for (int index = partition * send->per_partition; index < (partition + 1) * send->per_partition; index++)
        send->data[index * send->stride] = value(me, round, index);
    OK(MPI_Pready(partition, send->request));
}

static void verify(End *receive, int round, int partition) {
    for (int index = partition * receive->per_partition; index < (partition + 1) * receive->per_partition; index++) {
        CHECK(receive->data[index * receive->stride] == value(previous, round, index));
        CHECK(receive->stride == 1 || receive->data[index * 2 + 1] == GAP);
    }
}

static End send, receive;

static void *work(void *first) {
    for (int partition = (intptr_t)first; partition < send.shape.partitions; partition += THREADS) fill(&send, 1, partition);
    return NULL;
}

static void start(void) {
    memset(receive.data, GAP, sizeof(int) * receive.stride * receive.total);
    OK(MPI_Startall(2, (MPI_Request[]){receive.request, send.request}));
}

static void finish(int round) {
    MPI_Status status;
    OK(MPI_Wait(&send.request, MPI_STATUS_IGNORE));
    OK(MPI_Wait(&receive.request, &status));
    CHECK(status.MPI_SOURCE == previous && status.MPI_TAG == 5 && ASK(MPI_Get_count, &status, MPI_INT) == send.total);
    for (int partition = 0; partition < receive.shape.partitions; partition++) verify(&receive, round, partition);
}

static void transfer(Shape from, Shape to) {
    receive = make(to, 0);
    send = make(from, 1);
    /* The later half goes first. What lies within it arrives, and nothing else does. */
    int half = from.partitions / 2;
    start();
    for (int partition = from.partitions - 1; partition >= half; partition--) fill(&send, 0, partition);
    for (int partition = to.partitions - 1; partition >= 0; partition--) {
        if ((long)partition * from.partitions >= (long)half * to.partitions) {
            while (!ASK(MPI_Parrived, receive.request, partition)) {}
            verify(&receive, 0, partition);
        } else {
            CHECK(!ASK(MPI_Parrived, receive.request, partition));
        }
    }
    OK(MPI_Barrier(MPI_COMM_WORLD));
    for (int partition = 0; partition < half; partition++) fill(&send, 0, partition);
    finish(0);

    pthread_t threads[THREADS];
    start();
    for (intptr_t index = 0; index < THREADS; index++) CHECK(!pthread_create(&threads[index], NULL, work, (void *)index));
    finish(1);
    for (int index = 0; index < THREADS; index++) CHECK(!pthread_join(threads[index], NULL));
    for (End *end = &send; end; end = end == &send ? &receive : NULL) {
        OK(MPI_Request_free(&end->request));
        free(end->data);
    }
}

static void misuse(void) {
    int from[4] = {1, 2, 3, 4}, to[4] = {0}, flag;
    MPI_Comm comm = MPI_COMM_SELF;
    MPI_Request sending, receiving;
    MPI_Status status;
    OK(MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN));
    FAILS(RANK, "source", MPI_Precv_init(to, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_INFO_NULL, &receiving));
    FAILS(TAG, "tag", MPI_Precv_init(to, 1, 1, MPI_INT, 0, MPI_ANY_TAG, comm, MPI_INFO_NULL, &receiving));
    FAILS(ARG, "partitions", MPI_Psend_init(from, -1, 1, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &sending));
    FAILS(COUNT, "count", MPI_Psend_init(from, 0, -1, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &sending));
    OK(MPI_Psend_init(from, 4, 1, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &sending));
    CHECK(!MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &flag, &status) && !flag);
    OK(MPI_Precv_init(to, 1, 3, MPI_INT, 0, 0, comm, MPI_INFO_NULL, &receiving));
    FAILS(REQUEST, "not active", MPI_Pready(0, sending));
    CHECK(ASK(MPI_Parrived, receiving, 0) && ASK(MPI_Parrived, MPI_REQUEST_NULL, 0));
    OK(MPI_Start(&sending));
    FAILS(REQUEST, "active already", MPI_Start(&sending));
    FAILS(REQUEST, "partitioned send", MPI_Pready(0, receiving));
    FAILS(REQUEST, "partitioned receive", MPI_Parrived(sending, 0, &flag));
    FAILS(REQUEST, "cancelled", MPI_Cancel(&sending));
    FAILS(REQUEST, "freed", MPI_Request_free(&sending));
    FAILS(ARG, "partition is 1", MPI_Parrived(receiving, 1, &flag));
    FAILS(ARG, "partition_high is 4", MPI_Pready_range(0, 4, sending));
    FAILS(ARG, "array_of_partitions is -1", MPI_Pready_list(2, (int[]){0, -1}, sending));
    OK(MPI_Pready_list(2, (int[]){3, 0}, sending));
    FAILS(ARG, "already", MPI_Pready(3, sending));
    FAILS(ARG, "partition 3", MPI_Pready_range(1, 3, sending));
    FAILS(ARG, "partition 2", MPI_Pready_list(3, (int[]){2, 1, 2}, sending));
    CHECK(!MPI_Test(&sending, &flag, &status) && !flag);
    OK(MPI_Pready_range(1, 2, sending));
    OK(MPI_Start(&receiving));
    FAILS(TRUNCATE, "16 bytes", MPI_Wait(&receiving, &status));
    CHECK(to[2] == 3 && to[3] == 0);
    OK(MPI_Wait(&sending, &status));

    OK(MPI_Psend_init(from, 2, 2, MPI_INT, MPI_PROC_NULL, 0, comm, MPI_INFO_NULL, &sending));
    OK(MPI_Precv_init(to, 2, 2, MPI_INT, MPI_PROC_NULL, 0, comm, MPI_INFO_NULL, &receiving));
    OK(MPI_Startall(2, (MPI_Request[]){sending, receiving}));
    OK(MPI_Pready_range(0, 1, sending));
    CHECK(ASK(MPI_Parrived, receiving, 1));
    OK(MPI_Wait(&sending, &status));
    CHECK(!MPI_Wait(&receiving, &status) && status.MPI_SOURCE == MPI_PROC_NULL);
}

static void test(void) {
    next = (me + 1) % ranks, previous = (me + ranks - 1) % ranks;
    const int cuts[] = {1, 6, 10, 600}, widths[] = {1, 7}, totals[] = {0, 4200, 210000};
    for (int choice = 0; choice < 4 * 4 * 2 * 2 * 3; choice++) {
        Shape from = {cuts[choice % 4], 0, widths[choice / 16 % 2]}, to = {cuts[choice / 4 % 4], 0, widths[choice / 32 % 2]};
        int total = totals[choice / 64];
        from.count = total / from.partitions / from.width, to.count = total / to.partitions / to.width;
        if (choice % 3 == 0) transfer(from, to);
    }
    /* The sender's partitions end within the receiver's elements. */
    transfer((Shape){21, 5, 1}, (Shape){5, 3, 7});
    transfer((Shape){7, 30001, 1}, (Shape){1, 30001, 7});
    misuse();
}
