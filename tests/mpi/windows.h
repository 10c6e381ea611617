/* What the tests of windows share: a window over each kind of memory, and a kernel that can be made to fail. */
#ifndef WINDOWS_H
#define WINDOWS_H

#define _GNU_SOURCE
#define OWN_MAIN
#include "objects.h"
#include <errno.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* The world, or with an argument, that and one spawned process. */
static MPI_Comm WORLD;

static void test(void);

int main(int argc, char **argv) {
    MPI_Comm relatives;
    OK(MPI_Init(&argc, &argv));
    WORLD = MPI_COMM_WORLD;
    OK(MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN));
    OK(MPI_Comm_get_parent(&relatives));
    if (argc > 1)
        OK(MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, WORLD, &relatives, MPI_ERRCODES_IGNORE));
    if (relatives != MPI_COMM_NULL) OK(MPI_Intercomm_merge(relatives, argc == 1, &WORLD));
    me = ASK(MPI_Comm_rank, WORLD);
    ranks = ASK(MPI_Comm_size, WORLD);
    test();
    return MPI_Finalize();
}

enum kind { MALLOC, ALLOC_MEM, ALLOCATE, SHARED, BORROWED, ATTACHED_MALLOC, ATTACHED_ALLOC_MEM, KINDS };

struct window {
    MPI_Win win, lender;
    enum kind kind;
    void *own;
    /* The displacement of each rank's first byte. */
    MPI_Aint *starts;
};

/* It has `size` zeros on each rank, displacements in bytes, and errors returned. */
static inline struct window make(enum kind kind, MPI_Aint size) {
    struct window made = {.kind = kind, .starts = calloc(ranks, sizeof(MPI_Aint))};
    if (kind == MALLOC || kind == ATTACHED_MALLOC) made.own = malloc(size);
    if (kind == ALLOC_MEM || kind == ATTACHED_ALLOC_MEM) OK(MPI_Alloc_mem(size, MPI_INFO_NULL, &made.own));
    if (kind == BORROWED) OK(MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, WORLD, &made.own, &made.lender));
    if (kind == ALLOCATE) {
        OK(MPI_Win_allocate(size, 1, MPI_INFO_NULL, WORLD, &made.own, &made.win));
    } else if (kind == SHARED) {
        OK(MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, WORLD, &made.own, &made.win));
    } else if (kind < ATTACHED_MALLOC) {
        OK(MPI_Win_create(made.own, size, 1, MPI_INFO_NULL, WORLD, &made.win));
    } else {
        OK(MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &made.win));
        OK(MPI_Win_attach(made.win, made.own, size));
        OK(MPI_Allgather(&made.own, 1, MPI_AINT, made.starts, 1, MPI_AINT, WORLD));
    }
    OK(MPI_Win_set_errhandler(made.win, MPI_ERRORS_RETURN));
    memset(made.own, 0, size);
    OK(MPI_Barrier(WORLD));
    return made;
}

static inline void unmake(struct window made) {
    OK(MPI_Win_free(&made.win));
    CHECK(made.win == MPI_WIN_NULL);
    if (made.kind == MALLOC || made.kind == ATTACHED_MALLOC) free(made.own);
    if (made.kind == ALLOC_MEM || made.kind == ATTACHED_ALLOC_MEM) OK(MPI_Free_mem(made.own));
    if (made.kind == BORROWED) OK(MPI_Win_free(&made.lender));
    free(made.starts);
}

static inline int is_private(enum kind kind) { return kind == MALLOC || kind == ATTACHED_MALLOC; }

static inline MPI_Group group_of(int rank) {
    MPI_Group world, one;
    OK(MPI_Comm_group(WORLD, &world));
    OK(MPI_Group_incl(world, 1, &rank, &one));
    OK(MPI_Group_free(&world));
    return one;
}

static atomic_long kernel_copies;

/* $KERNEL is "refuses", "stops_short", or "gives_up", which stops short and soon refuses. */
static inline int kernel(const char *how) { return getenv("KERNEL") && !strcmp(getenv("KERNEL"), how); }

static ssize_t cross(long call, pid_t pid, struct iovec own, const struct iovec *other, size_t runs) {
    long earlier = kernel_copies++;
    if (kernel("refuses") || (kernel("gives_up") && earlier >= 9)) return errno = EPERM, -1;
    if ((kernel("stops_short") || kernel("gives_up")) && own.iov_len > 5003) own.iov_len = 5003;
    return syscall(call, pid, &own, 1, other, runs, 0);
}

/* The executable's functions take the place of libc's. */
#define STAND_IN(name)                                                                                   \
    ssize_t name(pid_t pid, const struct iovec *own, unsigned long own_runs, const struct iovec *other,  \
                 unsigned long runs, unsigned long flags) {                                              \
        CHECK(own_runs == 1 && flags == 0);                                                              \
        return cross(SYS_##name, pid, *own, other, runs);                                                \
    }
STAND_IN(process_vm_readv)
STAND_IN(process_vm_writev)

#endif
