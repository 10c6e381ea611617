/* The message suite's start and its helpers. Usage: messages SCENARIO MEMORY [FAULT] */
#define _GNU_SOURCE
#include "messages.h"
#include <dlfcn.h>

int rank, ranks;

static bool uses_alloc_mem;

char *acquire(size_t length) {
    char *buffer = NULL;
    if (uses_alloc_mem) MPI_Alloc_mem(length + 1, MPI_INFO_NULL, &buffer);
    else buffer = malloc(length + 1);
    CHECK(buffer);
    return buffer;
}

void release(char *buffer) {
    if (uses_alloc_mem) MPI_Free_mem(buffer);
    else free(buffer);
}

static uint64_t word_at(size_t offset, uint64_t seed) {
    uint64_t word = (offset + (seed << 36) + 1) * 0x9e3779b97f4a7c15;
    return word ^ word >> 32;
}

void fill(char *buffer, size_t length, uint64_t seed) {
    size_t at = 0;
    for (; at + 8 <= length; at += 8) memcpy(buffer + at, &(uint64_t){word_at(at, seed)}, 8);
    memcpy(buffer + at, &(uint64_t){word_at(at, seed)}, length - at);
}

bool holds(const char *buffer, size_t length, uint64_t seed) {
    size_t at = 0;
    while (at + 8 <= length && !memcmp(buffer + at, &(uint64_t){word_at(at, seed)}, 8)) at += 8;
    if (length - at < 8 && !memcmp(buffer + at, &(uint64_t){word_at(at, seed)}, length - at)) return true;
    fprintf(stderr, "rank %d: %zu bytes with seed %d differ at %zu\n", rank, length, (int)seed, at);
    return false;
}

char *filled(size_t length, uint64_t seed) {
    char *buffer = acquire(length);
    fill(buffer, length, seed);
    return buffer;
}

void blank(char *buffer, size_t length) { memset(buffer, '#', length); }

bool is_blank(const char *buffer, size_t length) {
    return length == 0 || (buffer[0] == '#' && !memcmp(buffer, buffer + 1, length - 1));
}

int draw(uint64_t *state, int bound) {
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (*state >> 33) % bound;
}

int draw_length(uint64_t *state) {
    int classes = draw(state, 4) ? LENGTH(CLASSES) - 2 : LENGTH(CLASSES);
    return draw(state, CLASSES[draw(state, classes)] + 1);
}

bool describes(const MPI_Status *status, int source, int tag, int length) {
    int count, cancelled;
    MPI_Get_count(status, MPI_BYTE, &count);
    MPI_Test_cancelled(status, &cancelled);
    if (status->MPI_SOURCE == source && status->MPI_TAG == tag && count == length && !cancelled) return true;
    fprintf(stderr, "rank %d: source, tag and length are %d, %d, %d, and not %d, %d, %d; cancelled: %d\n", rank,
            status->MPI_SOURCE, status->MPI_TAG, count, source, tag, length, cancelled);
    return false;
}

int class_of(int code) {
    int class;
    MPI_Error_class(code, &class);
    return class;
}

void send_filled(int length, int to, int tag) {
    char *buffer = filled(length, tag);
    CHECK(MPI_Send(buffer, length, MPI_BYTE, to, tag, WORLD) == MPI_SUCCESS);
    blank(buffer, length);
    release(buffer);
}

void receive_filled(int length, int from, int tag) {
    enum { SPARE = 100 };
    MPI_Status status;
    char *buffer = acquire(length + SPARE);
    blank(buffer, length + SPARE);
    CHECK(MPI_Recv(buffer, length + SPARE, MPI_BYTE, from, tag, WORLD, &status) == MPI_SUCCESS);
    CHECK(describes(&status, from, tag, length) && holds(buffer, length, tag) && is_blank(buffer + length, SPARE));
    release(buffer);
}

void meet(void) {
    MPI_Sendrecv(NULL, 0, MPI_BYTE, !rank, CONTROL_TAG, NULL, 0, MPI_BYTE, !rank, CONTROL_TAG, WORLD,
                 MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    CHECK(argc >= 3);
    void (*scenario)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, argv[1]);
    CHECK(scenario);
    if (argc > 3) spoil_cma(argv[3]);

    int provided;
    MPI_Init_thread(&argc, &argv, strstr(argv[1], "thread") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    uses_alloc_mem = !strcmp(argv[2], "alloc_mem") || !strcmp(argv[2], rank % 2 ? "odd_alloc_mem" : "even_alloc_mem");
    scenario();
    MPI_Finalize();
}
