/* Heat flow in a square plate with cold edges. Each PE has a band of rows, and sends its outer rows to its
 * neighbours after every step.
 *
 *     oshcc -O2 stencil.c -o stencil && oshrun -n 4 ./stencil
 *
 * The plate starts as a sine wave, which every step shrinks by a known factor, so the answer can be checked. */
#include <math.h>
#include <shmem.h>
#include <stdio.h>
#include <time.h>

enum { SIDE = 512, STEPS = 2000 };
#define ANGLE (3.14159265358979323846 / (SIDE + 1))

typedef double Row[SIDE + 2];

/* Global variables are symmetric. These count the steps for which a neighbour's row has arrived. */
static uint64_t from_above, from_below;
static double error;

static double wave(int row, int column) { return sin(row * ANGLE) * sin(column * ANGLE); }

static double seconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return now.tv_sec + now.tv_nsec / 1e9;
}

int main(void) {
    shmem_init();
    int me = shmem_my_pe(), pes = shmem_n_pes();
    int first = SIDE * me / pes, rows = SIDE * (me + 1) / pes - first, rows_above = first - SIDE * (me - 1) / pes;

    /* Two plates, used in turn. Row 0 and row `rows + 1` are the neighbours'. */
    size_t height = SIDE / pes + 3;
    Row *plates = shmem_calloc(2 * height, sizeof(Row));
    if (!plates || pes > SIDE) {
        fprintf(stderr, "stencil: out of memory, or more than %d PEs\n", SIDE);
        shmem_global_exit(1);
    }
    for (int row = 0; row <= rows + 1; row++)
        for (int column = 1; column <= SIDE; column++) plates[row][column] = wave(first + row, column);

    shmem_barrier_all();
    double start = seconds();
    for (uint64_t step = 1; step <= STEPS; step++) {
        Row *old = plates + (step - 1) % 2 * height, *next = plates + step % 2 * height;
        for (int row = 1; row <= rows; row++)
            for (int column = 1; column <= SIDE; column++)
                next[row][column] =
                    (old[row - 1][column] + old[row + 1][column] + old[row][column - 1] + old[row][column + 1]) / 4;

        if (me > 0) shmem_put_signal(next[rows_above + 1], next[1], SIDE + 2, &from_below, step, SHMEM_SIGNAL_SET, me - 1);
        if (me < pes - 1) shmem_put_signal(next[0], next[rows], SIDE + 2, &from_above, step, SHMEM_SIGNAL_SET, me + 1);
        if (me > 0) shmem_signal_wait_until(&from_above, SHMEM_CMP_GE, step);
        if (me < pes - 1) shmem_signal_wait_until(&from_below, SHMEM_CMP_GE, step);
    }
    shmem_barrier_all();
    double elapsed = seconds() - start;

    Row *last = plates + STEPS % 2 * height;
    double shrunk = pow(cos(ANGLE), STEPS);
    for (int row = 1; row <= rows; row++)
        for (int column = 1; column <= SIDE; column++) error += fabs(last[row][column] - shrunk * wave(first + row, column));
    shmem_sum_reduce(SHMEM_TEAM_WORLD, &error, &error, 1);

    double mean_error = error / SIDE / SIDE;
    int is_right = mean_error < 1e-11;
    if (me == 0)
        printf("%d steps on %d x %d cells with %d PEs took %.3f s. The mean error is %.1e: %s.\n", STEPS, SIDE, SIDE,
               pes, elapsed, mean_error, is_right ? "correct" : "WRONG");
    shmem_free(plates);
    shmem_finalize();
    return !is_right;
}
