/* A kernel that refuses cross-process copies, or does them badly. */
#define _GNU_SOURCE
#include "messages.h"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Copies that are longer than this carry messages; the others may be the engine's trials. */
enum { TRIAL_LENGTH = 4096, PIECE = 5003 };

static const char *fault = "";
static atomic_long calls, moved;

static bool is(const char *name) { return !strcmp(fault, name); }

/* As a container's profile would. The filter is on this process alone. */
static void refuse_cma(void) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    struct sock_fprog filter = {LENGTH(steps), steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0);
}

void spoil_cma(const char *how) {
    fault = how;
    if (is("refused")) refuse_cma();
}

static ssize_t cross(long call, pid_t pid, const struct iovec *own, size_t own_count, const struct iovec *other,
                     size_t other_count, unsigned long flags) {
    struct iovec first = own[0];
    if (is("pretended")) return first.iov_len;
    if (is("short") || is("broken_off")) {
        if (first.iov_len > PIECE) first.iov_len = PIECE;
        own = &first, own_count = 1;
    }
    /* By now a copy is under way, since each takes many pieces. */
    if (is("broken_off") && first.iov_len > TRIAL_LENGTH && calls++ >= 5) return errno = EPERM, -1;
    ssize_t result = syscall(call, pid, own, own_count, other, other_count, flags);
    if (result > TRIAL_LENGTH) moved += result;
    return result;
}

/* The executable's functions take the place of libc's. */
#define STAND_IN(name)                                                                                           \
    ssize_t name(pid_t pid, const struct iovec *own, unsigned long own_count, const struct iovec *other,         \
                 unsigned long other_count, unsigned long flags) {                                               \
        return cross(SYS_##name, pid, own, own_count, other, other_count, flags);                                \
    }
STAND_IN(process_vm_readv)
STAND_IN(process_vm_writev)

static void long_messages_both_ways(void) {
    for (int turn = 0; turn < 120; turn++) {
        int length = CLASSES[LENGTH(CLASSES) - 1 - turn / 2 % 3];
        (rank == turn % 2 ? send_filled : receive_filled)(length, !rank, turn);
    }
}

/* Reports how much the kernel copied, so that the driver need not take the engine's word for it. */
SPECIAL(long_messages) {
    long_messages_both_ways();
    if (moved) printf("the kernel copied\n");
}

SPECIAL(long_messages_at_once) {
    enum { AT_ONCE = 20 };
    MPI_Request requests[AT_ONCE];
    char *buffers[AT_ONCE];
    for (int tag = 0; tag < AT_ONCE; tag++) buffers[tag] = filled(LONGEST, rank ? AT_ONCE : tag);
    for (int tag = 0; rank == 1 && tag < AT_ONCE; tag++)
        MPI_Irecv(buffers[tag], LONGEST, MPI_BYTE, 0, tag, WORLD, &requests[tag]);
    meet();
    for (int tag = 0; rank == 0 && tag < AT_ONCE; tag++)
        MPI_Isend(buffers[tag], LONGEST, MPI_BYTE, 1, tag, WORLD, &requests[tag]);
    for (int tag = AT_ONCE - 1; tag >= 0; tag--) {
        MPI_Wait(&requests[tag], MPI_STATUS_IGNORE);
        CHECK(holds(buffers[tag], LONGEST, tag));
        blank(buffers[tag], LONGEST);
        release(buffers[tag]);
    }
}

/* The refusal comes between messages, with some announced and not yet received. */
SPECIAL(cma_is_refused_midway) {
    enum { WAITING = 4 };
    MPI_Request requests[WAITING];
    char *buffers[WAITING];
    long_messages();
    for (int tag = 0; tag < WAITING; tag++) {
        buffers[tag] = filled(LONGEST, tag);
        MPI_Isend(buffers[tag], LONGEST, MPI_BYTE, !rank, tag, WORLD, &requests[tag]);
    }
    meet();
    if (rank == 0 || is("both")) refuse_cma();
    for (int tag = 0; tag < WAITING; tag++) receive_filled(LONGEST, !rank, tag);
    for (int tag = 0; tag < WAITING; tag++) MPI_Wait(&requests[tag], MPI_STATUS_IGNORE), release(buffers[tag]);
    long_messages_both_ways();
}
