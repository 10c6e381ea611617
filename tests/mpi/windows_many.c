/* What windows cost in descriptors, mappings and memory. */
#include "windows.h"
#include <dirent.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { COMMS = 20000, WINDOWS = 4000 };

static int entries(const char *path) {
    int count = 0;
    DIR *folder = opendir(path);
    while (readdir(folder)) count++;
    CHECK(!closedir(folder));
    return count;
}

static long page_faults(void) {
    struct rusage usage;
    CHECK(!getrusage(RUSAGE_SELF, &usage));
    return usage.ru_minflt + usage.ru_majflt;
}

static void many(void) {
    static MPI_Comm comms[COMMS];
    static MPI_Win wins[WINDOWS];
    static int private[WINDOWS], *cells[WINDOWS];
    int descriptors = entries("/proc/self/fd"), threads = entries("/proc/self/task");
    for (int at = 0; at < COMMS; at++) OK(MPI_Comm_dup(WORLD, &comms[at]));
    for (int at = 0; at < WINDOWS; at++) {
        cells[at] = &private[at];
        if (at % 3 == 0) OK(MPI_Win_allocate(4, 4, MPI_INFO_NULL, comms[at], &cells[at], &wins[at]));
        if (at % 3 == 1) OK(MPI_Win_allocate_shared(4, 4, MPI_INFO_NULL, comms[at], &cells[at], &wins[at]));
        if (at % 3 == 2) OK(MPI_Win_create(cells[at], 4, 4, MPI_INFO_NULL, comms[at], &wins[at]));
        if (at < 3) CHECK(entries("/proc/self/task") == threads + (at == 2));
    }
    CHECK(entries("/proc/self/fd") == descriptors && entries("/proc/self/task") == threads + 1);
    for (int at = 0; at < COMMS; at++) OK(MPI_Comm_free(&comms[at]));
    for (int at = 0; at < WINDOWS; at++) {
        OK(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, !me, 0, wins[at]));
        OK(MPI_Put(&at, 1, MPI_INT, !me, 0, 1, MPI_INT, wins[at]));
        OK(MPI_Win_unlock(!me, wins[at]));
    }
    OK(MPI_Barrier(WORLD));
    for (int at = 0; at < WINDOWS; at++) {
        CHECK(*cells[at] == at);
        OK(MPI_Win_free(&wins[at]));
    }
}

/* No page of a window is touched before it is used, and its memory is used again once it is freed. */
static void large(void) {
    const MPI_Aint size = 512 << 20;
    char *private = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    void *own[2];
    long faults = page_faults();
    for (int turn = 0; turn < 200; turn++) {
        MPI_Win wins[3];
        OK(MPI_Win_create(private, size, 1, MPI_INFO_NULL, WORLD, &wins[0]));
        OK(MPI_Win_allocate(size, 1, MPI_INFO_NULL, WORLD, &own[0], &wins[1]));
        OK(MPI_Win_allocate_shared(size / 2, 1, MPI_INFO_NULL, WORLD, &own[1], &wins[2]));
        for (int at = 0; at < 3; at++) OK(MPI_Win_free(&wins[at]));
    }
    CHECK(page_faults() - faults < 200 * 20);
}

/* Were each to move all the others, this would take far too long. */
static void attachments(void) {
    static char bytes[1 << 19];
    struct window window = make(ATTACHED_MALLOC, 1);
    for (int at = sizeof bytes; at--;) OK(MPI_Win_attach(window.win, bytes + at, 1));
    for (size_t at = 0; at < sizeof bytes; at++) OK(MPI_Win_detach(window.win, bytes + at));
    unmake(window);
}

static void test(void) {
    CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){1024, 1024}));
    many();
    large();
    attachments();
}
