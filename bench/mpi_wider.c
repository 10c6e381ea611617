/* More MPI timings, on other calls, odd sizes and unaligned buffers. Any even number of ranks. */
#include <mpi.h>
#include "timing.h"

#define WORLD MPI_COMM_WORLD
enum { LARGEST = 16 << 20, MOST_RANKS = 128 };
static char *source, *target;
static int partner;
static MPI_Datatype shape;
static MPI_Request kept[2];

static void all_meet(void) { MPI_Barrier(WORLD); }

static double slowest(double mine) {
    MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    return mine;
}

static void mark(char *bytes, size_t len, long serial) {
    for (size_t at = 0; at < len; at += 64) bytes[at] = serial;
}

static void check(const char *bytes, size_t len, long serial) {
    char differing = 0;
    for (size_t at = 0; at < len; at += 64) differing |= bytes[at] ^ (char)serial;
    expect(!differing, "stale data");
}

typedef int Send(const void *, int, MPI_Datatype, int, int, MPI_Comm);

static void bounce(Send *send, int from, int probes, size_t bytes, long serial) {
    for (int leg = 0; leg < 2; leg++) {
        if (rank % 2 == leg) {
            mark(source + 3, bytes, serial);
            send(source + 3, bytes, MPI_BYTE, partner, 7, WORLD);
            continue;
        }
        MPI_Status status;
        if (probes) MPI_Probe(from, MPI_ANY_TAG, WORLD, &status);
        MPI_Recv(target + 21, bytes, MPI_BYTE, from, MPI_ANY_TAG, WORLD, &status);
        check(target + 21, bytes, serial);
    }
}

static void unaligned(size_t bytes, long serial) { bounce(MPI_Send, partner, 0, bytes, serial); }
static void wildcard(size_t bytes, long serial) { bounce(MPI_Send, MPI_ANY_SOURCE, 0, bytes, serial); }
static void probed(size_t bytes, long serial) { bounce(MPI_Send, partner, 1, bytes, serial); }
static void synchronous(size_t bytes, long serial) { bounce(MPI_Ssend, partner, 0, bytes, serial); }

static void swap(size_t bytes, long serial) {
    MPI_Request requests[2];
    mark(source, bytes, serial);
    MPI_Irecv(target, bytes, MPI_BYTE, partner, 0, WORLD, &requests[0]);
    MPI_Isend(source, bytes, MPI_BYTE, partner, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    check(target, bytes, serial);
}

static void persistent(size_t bytes, long serial) {
    mark(source, bytes, serial);
    MPI_Startall(2, kept);
    MPI_Waitall(2, kept, MPI_STATUSES_IGNORE);
    check(target, bytes, serial);
}

static void face(size_t bytes, long serial) {
    source[0] = serial;
    MPI_Sendrecv(source, 1, shape, partner, 0, target, 1, shape, partner, 0, WORLD, MPI_STATUS_IGNORE);
    check(target, 1, serial);
}

static void reduce(size_t bytes, long serial) {
    mark(source, bytes, serial);
    MPI_Reduce(source, target, bytes, MPI_UNSIGNED_CHAR, MPI_MAX, serial % ranks, WORLD);
    if (rank == serial % ranks) check(target, bytes, serial);
}

static void reduce_scatter(size_t bytes, long serial) {
    mark(source, bytes * ranks, serial);
    MPI_Reduce_scatter_block(source, target, bytes, MPI_UNSIGNED_CHAR, MPI_MAX, WORLD);
    check(target, bytes, serial);
}

static void scan(size_t bytes, long serial) {
    mark(source, bytes, serial);
    MPI_Scan(source, target, bytes, MPI_UNSIGNED_CHAR, MPI_MAX, WORLD);
    check(target, bytes, serial);
}

static void gather(size_t bytes, long serial) {
    mark(source, bytes, serial);
    MPI_Gather(source, bytes, MPI_BYTE, target, bytes, MPI_BYTE, serial % ranks, WORLD);
    if (rank == serial % ranks) check(target, bytes * ranks, serial);
}

static void alltoallv(size_t bytes, long serial) {
    int counts[MOST_RANKS], offsets[MOST_RANKS];
    for (int other = 0; other < ranks; other++) counts[other] = bytes, offsets[other] = other * bytes;
    mark(source, bytes * ranks, serial);
    MPI_Alltoallv(source, counts, offsets, MPI_BYTE, target, counts, offsets, MPI_BYTE, WORLD);
    check(target, bytes * ranks, serial);
}

static void iallreduce(size_t bytes, long serial) {
    MPI_Request request;
    mark(source, bytes, serial);
    MPI_Iallreduce(source, target, bytes, MPI_UNSIGNED_CHAR, MPI_MAX, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check(target, bytes, serial);
}

static void ibarrier(size_t bytes, long serial) {
    MPI_Request request;
    MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void used_dup(size_t bytes, long serial) {
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Barrier(copy);
    MPI_Comm_free(&copy);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    expect(ranks % 2 == 0 && ranks <= MOST_RANKS, "needs an even number of ranks, at most 128");
    only = argv[1];
    partner = rank ^ 1;
    source = memset(malloc(LARGEST), 1, LARGEST);
    target = memset(malloc(LARGEST), 1, LARGEST);

    const size_t sizes[] = {49, 1000, 12345, 40001, 300007, 5000011};
    for (int i = 0; i < 6; i++) measure("unaligned", unaligned, sizes[i], 2);
    measure("wildcard", wildcard, 24, 2);
    measure("probed", probed, 100, 2);
    measure("synchronous", synchronous, 4, 2);
    for (int i = 0; i < 6; i += 2) measure("swap", swap, sizes[i], 1);
    MPI_Recv_init(target, 800, MPI_BYTE, partner, 0, WORLD, &kept[0]);
    MPI_Send_init(source, 800, MPI_BYTE, partner, 0, WORLD, &kept[1]);
    measure("persistent", persistent, 800, 1);
    MPI_Request_free(&kept[0]);
    MPI_Request_free(&kept[1]);
    MPI_Type_create_subarray(3, (int[]){66, 66, 66}, (int[]){64, 64, 2}, (int[]){0, 0, 0}, MPI_ORDER_C, MPI_DOUBLE, &shape);
    MPI_Type_commit(&shape);
    measure("face", face, 64 * 64 * 2 * 8, 1);
    MPI_Type_free(&shape);

    for (size_t bytes = 64; bytes <= 128000; bytes *= 2000) {
        measure("reduce", reduce, bytes, 1);
        measure("scattered_reduce", reduce_scatter, bytes, 1);
        measure("scan", scan, bytes, 1);
        measure("gather", gather, bytes, 1);
        measure("alltoallv", alltoallv, bytes, 1);
        measure("iallreduce", iallreduce, bytes, 1);
    }
    measure("ibarrier", ibarrier, 0, 1);
    measure("used_dup", used_dup, 0, 1);
    free(source);
    free(target);
    return MPI_Finalize();
}
