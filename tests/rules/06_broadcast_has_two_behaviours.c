/* The team form writes the root's destination, and the active-set form does not. */
#include "rule.h"

enum { MOST = 100000 };
static long source[MOST], dest[MOST + 1], sync[SHMEM_BCAST_SYNC_SIZE];

static void broadcast_among(int first, int log_stride, size_t len) {
    int stride = 1 << log_stride, size = (pes - first + stride - 1) / stride;
    shmem_team_t team = split(WORLD, first, stride, size);
    for (int root = 0; root < size; root++)
        for (int on_team = 0; on_team < 2; on_team++) {
            int root_pe = first + root * stride, is_member = team != SHMEM_TEAM_INVALID;
            fill(source, len, me, 0);
            fill(dest, len + 1, me, 1);
            shmem_barrier_all();
            if (is_member && on_team) CHECK(shmem_long_broadcast(team, dest, source, len, root) == 0);
            if (is_member && !on_team) shmem_broadcast64(dest, source, len, root, first, log_stride, size, sync);
            shmem_barrier_all();
            CHECK(is_member && (on_team || me != root_pe) ? holds(dest, len, root_pe, 0) : holds(dest, len, me, 1));
            CHECK(dest[len] == mark(me, 1, len) && holds(source, len, me, 0));
        }
    shmem_team_destroy(team);
}

int main(void) {
    start();
    const size_t lengths[] = {1, 50, MOST};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        broadcast_among(0, 0, lengths[i]);
        if (pes > 1) broadcast_among(1, 0, lengths[i]);
        if (pes > 1) broadcast_among(1, 1, lengths[i]);
    }
    shmem_finalize();
}
