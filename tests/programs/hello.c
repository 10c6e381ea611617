/* Each PE says which it is, once it has made sure that the others are in the same job. */
#include "check.h"

int main(void) {
    static int sum;
    shmem_init();
    int me = shmem_my_pe(), pes = shmem_n_pes(), *from_left = shmem_malloc(sizeof *from_left);
    CHECK(from_left);
    shmem_int_p(from_left, me, (me + 1) % pes);
    shmem_barrier_all();
    sum = *from_left;
    CHECK(shmem_int_sum_reduce(SHMEM_TEAM_WORLD, &sum, &sum, 1) == 0 && sum == pes * (pes - 1) / 2);
    printf("%d of %d\n", me, pes);
    shmem_finalize();
}
