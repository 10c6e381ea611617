/* Every PE works out the left fold for itself, so equal bits here are equal bits everywhere and in every run. */
#include "rule.h"
#include <complex.h>
#include <math.h>

enum { MOST = 70001 };
static const size_t LENGTHS[] = {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 64, 65, 257, 1023, 4099, MOST};
static long sync[SHMEM_REDUCE_SYNC_SIZE];

/* Signs and sizes are mixed, so that another order rounds differently. Never zero. */
static long double number(int pe, size_t index) {
    uint64_t bits = (index * 64 + pe + 1) * 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 29) * 0x9e3779b97f4a7c15u;
    return (int64_t)(bits | 1) * 0x1p-63L / (1 << (bits >> 20) % 8);
}

#define REAL(pe, index) number(pe, index)
#define COMPLEX(pe, index) (number(pe, index) + I * number(pe, index + MOST))

/* Numbers that are neither zero nor NaN have the same bits if they are equal. Odd lengths start unaligned. */
#define DEFINE(name, type, routine, operator, make)                                        \
    static void name(shmem_team_t team) {                                                  \
        static type source[MOST + 1], dest[MOST + 1], work[MOST], folded[MOST];            \
        for (size_t i = 0; i < MOST; i++) {                                                \
            folded[i] = make(0, i);                                                        \
            for (int pe = 1; pe < pes; pe++) folded[i] operator (type) make(pe, i);        \
        }                                                                                  \
        for (size_t k = 0; k < COUNT(LENGTHS); k++) {                                      \
            size_t len = LENGTHS[k];                                                       \
            type *from = source + len % 2, *to = k % 3 ? dest : from;                      \
            for (size_t i = 0; i < len; i++) from[i] = make(shmem_team_my_pe(team), i);    \
            shmem_barrier_all();                                                           \
            if (team == WORLD) routine##_to_all(to, from, len, 0, 0, pes, work, sync);     \
            else CHECK(routine##_reduce(team, to, from, len) == 0);                        \
            for (size_t i = 0; i < len; i++) CHECK(to[i] == folded[i]);                    \
        }                                                                                  \
    }

DEFINE(float_sums, float, shmem_float_sum, +=, REAL)
DEFINE(double_sums, double, shmem_double_sum, +=, REAL)
DEFINE(long_double_sums, long double, shmem_longdouble_sum, +=, REAL)
DEFINE(complex_sums, double complex, shmem_complexd_sum, +=, COMPLEX)
DEFINE(float_products, float, shmem_float_prod, *=, REAL)
DEFINE(double_products, double, shmem_double_prod, *=, REAL)
DEFINE(complex_products, float complex, shmem_complexf_prod, *=, COMPLEX)

static void scans(void) {
    static double source[MOST], dest[MOST];
    for (size_t k = 0; k < COUNT(LENGTHS); k++) {
        for (size_t i = 0; i < LENGTHS[k]; i++) source[i] = number(me, i);
        shmem_barrier_all();
        CHECK(shmem_double_sum_inscan(WORLD, dest, source, LENGTHS[k]) == 0);
        for (size_t i = 0; i < LENGTHS[k]; i++) {
            double sum = 0;
            for (int pe = 0; pe <= me; pe++) sum += (double)number(pe, i);
            CHECK(dest[i] == sum);
        }
    }
}

/* A fold that began with +0, and not with the first PE's value, would lose the sign. */
static void negative_zeros_add_up_to_one(void) {
    static double zeros[33];
    for (size_t i = 0; i < COUNT(zeros); i++) zeros[i] = -0.0;
    CHECK(shmem_double_sum_reduce(WORLD, zeros, zeros, COUNT(zeros)) == 0);
    for (size_t i = 0; i < COUNT(zeros); i++) CHECK(zeros[i] == 0 && signbit(zeros[i]));
}

int main(void) {
    start();
    /* The world stands for the active-set form. In the other team the order is the team's, not the world's. */
    shmem_team_t teams[] = {WORLD, split(WORLD, pes - 1, -1, pes)};
    void (*const folds[])(shmem_team_t) = {float_sums,     double_sums,     long_double_sums, complex_sums,
                                           float_products, double_products, complex_products};
    for (size_t team = 0; team < COUNT(teams); team++)
        for (size_t i = 0; i < COUNT(folds); i++) folds[i](teams[team]);
    scans();
    negative_zeros_add_up_to_one();
    shmem_finalize();
}
