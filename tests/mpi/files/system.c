/* What the library asks of the operating system, and what it makes of bad answers. The program's own versions of
 * libc's functions count the calls, and misbehave on demand. */
#define _GNU_SOURCE
#include "files.h"
#include <linux/capability.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum { COUNT = 100000, THREADS = 3 };

static atomic_long reads, writes, flushes, maps;
static int stutters, refuses_copies, write_error, flush_error, close_error;
static int values[COUNT];
static MPI_File files[THREADS];

static int fail(int code) { return errno = code, -1; }

ssize_t pread64(int descriptor, void *bytes, size_t len, off64_t offset) {
    if (++reads % 2 && stutters) return fail(EINTR);
    return syscall(SYS_pread64, descriptor, bytes, stutters ? len / 2 + len % 2 : len, offset);
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t len, off64_t offset) {
    if (++writes % 2 && stutters) return fail(EINTR);
    if (write_error) return write_error < 0 ? 0 : fail(write_error);
    return syscall(SYS_pwrite64, descriptor, bytes, stutters ? len / 2 + len % 2 : len, offset);
}

ssize_t process_vm_readv(pid_t pid, const struct iovec *local, unsigned long locals, const struct iovec *remote,
                         unsigned long remotes, unsigned long flags) {
    maps += pid == getpid() && locals > 1;
    return refuses_copies ? fail(EPERM) : syscall(SYS_process_vm_readv, pid, local, locals, remote, remotes, flags);
}

int fdatasync(int descriptor) {
    flushes++;
    return flush_error ? fail(flush_error) : syscall(SYS_fdatasync, descriptor);
}

int close(int descriptor) {
    int result = syscall(SYS_close, descriptor);
    return close_error ? fail(close_error) : result;
}

/* How much a counter grows during a call, which must succeed. */
#define COST(counter, call)    \
    ({                         \
        long before = counter; \
        OK(call);              \
        counter - before;      \
    })

static void check_numbers(const char *name, int count) {
    int *all = malloc((count + 1) * sizeof(int));
    meet();
    CHECK(peek(name, 0, all, (count + 1) * sizeof(int)) == count * (long)sizeof(int));
    for (int index = 0; index < count; index++) CHECK(all[index] == index);
    free(all);
}

static void number(int *numbers, int first, int period) {
    for (int index = 0; index < COUNT; index++) numbers[index] = first + index * period;
}

static void small_pieces_are_combined(void) {
    MPI_File file = opened("combined", SCRATCH);
    CHECK(COST(flushes, MPI_File_sync(file)) == 0);
    CHECK(COST(writes, MPI_File_write_at_all(file, me * sizeof values, values, COUNT, MPI_INT, IGNORE)) == 1);
    CHECK(COST(flushes, MPI_File_sync(file)) == 1 && COST(flushes, MPI_File_sync(file)) == 0);
    interleave(file, MPI_INT, me, ranks, "native"), number(values, me, ranks);
    CHECK(COST(writes, MPI_File_write_all(file, values, COUNT, MPI_INT, IGNORE)) <= 1 && maps == 0);
    check_numbers("combined", ranks * COUNT);
    CHECK(COST(reads, MPI_File_read_at_all(file, 0, values, COUNT, MPI_INT, IGNORE)) == 1);
    CHECK(COST(reads, MPI_File_read_at(file, 0, values, COUNT, MPI_INT, IGNORE)) < 20);
    OK(MPI_File_set_size(file, 0));
    CHECK(COST(writes, MPI_File_write_at(file, 0, values, COUNT, MPI_INT, IGNORE)) < 20 && maps > 0);
    check_numbers("combined", ranks * COUNT);
    CHECK(COST(flushes, MPI_File_close(&file)) == 0);
}

/* Writes every so many numbers, in short calls, through a handle of its own. */
static void *write_alone(void *thread) {
    int first = me * THREADS + (long)thread, *numbers = malloc(sizeof values);
    MPI_File file = files[(long)thread];
    number(numbers, first, ranks * THREADS);
    for (int done = 0; done < COUNT; done += 500) OK(MPI_File_write(file, numbers + done, 500, MPI_INT, IGNORE));
    return free(numbers), NULL;
}

static void writers_keep_out_of_each_others_gaps(void) {
    pthread_t threads[THREADS];
    for (long thread = 0; thread < THREADS; thread++) {
        OK(MPI_File_open(MPI_COMM_SELF, "gaps", MPI_MODE_WRONLY | MPI_MODE_CREATE, MPI_INFO_NULL, &files[thread]));
        interleave(files[thread], MPI_INT, me * THREADS + thread, ranks * THREADS, "native");
    }
    meet();
    for (long thread = 0; thread < THREADS; thread++)
        pthread_create(&threads[thread], NULL, write_alone, (void *)thread);
    for (long thread = 0; thread < THREADS; thread++)
        OK(pthread_join(threads[thread], NULL) || MPI_File_close(&files[thread]));
    check_numbers("gaps", ranks * THREADS * COUNT);
    meet();
    if (me == 0) OK(MPI_File_delete("gaps", MPI_INFO_NULL));
}

static void refusals_are_got_round(void) {
    MPI_File file = opened("stutter", SCRATCH);
    interleave(file, MPI_INT, me, ranks, "native"), number(values, me, ranks);
    stutters = 1;
    OK(MPI_File_write_all(file, values, COUNT, MPI_INT, IGNORE));
    OK(MPI_File_read_at(file, 0, memset(values, 0, sizeof values), COUNT, MPI_INT, IGNORE));
    stutters = 0;
    OK(MPI_File_set_size(file, 0));
    refuses_copies = 1;
    OK(MPI_File_write_at(file, 0, values, 1000, MPI_INT, IGNORE));
    refuses_copies = 0;
    check_numbers("stutter", ranks * 1000);
    OK(MPI_File_close(&file));

    /* With no capabilities, not even root may read this file. */
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    CHECK(syscall(SYS_capset, &header, (struct __user_cap_data_struct[2]){0}) == 0);
    if (me == 0) CHECK(close(creat("blind", 0200)) == 0 && open("blind", O_RDONLY) < 0);
    file = opened("blind", MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE);
    interleave(file, MPI_INT, me, ranks, "native");
    OK(MPI_File_write(file, values, 1000, MPI_INT, IGNORE));
    meet();
    CHECK(chmod("blind", 0600) == 0);
    check_numbers("blind", ranks * 1000);
    OK(MPI_File_close(&file));
}

static void lost_data_is_reported(void) {
    MPI_Request request;
    MPI_File file = opened("/dev/full", MPI_MODE_WRONLY);
    FAILS(NO_SPACE, "No space left", MPI_File_write(file, values, 1, MPI_INT, IGNORE));
    interleave(file, MPI_INT, me, ranks, "external32");
    FAILS(NO_SPACE, "No space left", MPI_File_write_all(file, values, 100, MPI_INT, IGNORE));
    FAILS(NO_SPACE, "No space left", MPI_File_write_all_begin(file, values, 100, MPI_INT));
    OK(MPI_File_iwrite(file, values, 100, MPI_INT, &request));
    FAILS(NO_SPACE, "No space left", MPI_Wait(&request, IGNORE));
    OK(MPI_File_close(&file));

    /* Only the last rank meets these errors, and it holds data of all. */
    const int is_last = me == ranks - 1;
    file = opened("lost", SCRATCH);
    interleave(file, MPI_INT, me, ranks, "native");
    write_error = is_last * EDQUOT;
    FAILS(QUOTA, "quota", MPI_File_write_all(file, values, COUNT, MPI_INT, IGNORE));
    write_error = -1;
    FAILS(IO, "cannot write", MPI_File_write(file, values, 1, MPI_INT, IGNORE));
    write_error = 0, flush_error = is_last * EIO;
    FAILS(IO, "Input/output error", MPI_File_sync(file));
    flush_error = 0, close_error = is_last * ENOSPC;
    FAILS(NO_SPACE, "cannot close", MPI_File_close(&file));
    close_error = 0;
    CHECK(file == MPI_FILE_NULL && access("lost", F_OK) != 0);

    file = opened("limited", SCRATCH);
    struct rlimit limit, old;
    CHECK(getrlimit(RLIMIT_FSIZE, &old) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    limit = (struct rlimit){1000, old.rlim_max};
    CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
    int whole = MPI_File_write(file, values, COUNT, MPI_INT, IGNORE), resized = MPI_File_set_size(file, 2000);
    interleave(file, MPI_INT, me, ranks, "native");
    int scattered = MPI_File_write(file, values, COUNT, MPI_INT, IGNORE);
    CHECK(setrlimit(RLIMIT_FSIZE, &old) == 0);
    FAILS(IO, "File too large", whole);
    FAILS(IO, "File too large", resized);
    FAILS(IO, "File too large", scattered);
    OK(MPI_File_close(&file));
}

static void test(void) {
    small_pieces_are_combined(), writers_keep_out_of_each_others_gaps();
    refusals_are_got_round(), lost_data_is_reported();
}
