/* What the parts of the message suite share. test_mpi_messages.py runs each SCENARIO on every copy path. */
#ifndef MESSAGES_H
#define MESSAGES_H

#include "check.h"
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The test driver reads these lines, and the program finds the function by its name. */
#define SCENARIO(name, ranks) void name(void)
/* Likewise, for one that the driver runs in a way of its own. */
#define SPECIAL(name) void name(void)

#define WORLD MPI_COMM_WORLD
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

/* A length for each way that a message can travel. */
enum { LONGEST = (2 << 20) + 13 };
static const int CLASSES[] = {0, 1, 24, 200, 3000, 12001, 40000, 300007, LONGEST};
#define EACH_CLASS(length) \
    for (int class = 0, length; class < LENGTH(CLASSES) && (length = CLASSES[class], true); class++)

/* Kept for `meet` and other small talk. */
enum { CONTROL_TAG = 32000 };

extern int rank, ranks;

/* From malloc or from MPI_Alloc_mem, as the run asks. */
char *acquire(size_t length);
void release(char *buffer);

/* Contents that differ from place to place and from seed to seed. */
void fill(char *buffer, size_t length, uint64_t seed);
bool holds(const char *buffer, size_t length, uint64_t seed);
char *filled(size_t length, uint64_t seed);

/* What a buffer holds where nothing may be written. */
void blank(char *buffer, size_t length);
bool is_blank(const char *buffer, size_t length);

/* Below `bound`. Ranks that start from the same state get the same numbers. */
int draw(uint64_t *state, int bound);
/* Mostly short, but of every class. */
int draw_length(uint64_t *state);

bool describes(const MPI_Status *status, int source, int tag, int length);
int class_of(int code);

/* Of a filled buffer, with the tag for a seed. The receive checks everything. */
void send_filled(int length, int to, int tag);
void receive_filled(int length, int from, int tag);

/* Ranks 0 and 1 wait for each other. What either sent before has then reached the other. */
void meet(void);

/* Sets up a misbehaviour of the kernel's cross-process copies. See messages_kernel.c. */
void spoil_cma(const char *how);

#endif
