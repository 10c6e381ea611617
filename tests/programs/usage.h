/* How much memory is in use, in bytes, as the kernel sees it. */
#ifndef USAGE_H
#define USAGE_H

#include "scenario.h"
#include <dirent.h>
#include <sys/stat.h>

#define MIB (1L << 20)

/* A field of /proc/self/status, with its colon. */
static inline long status(const char *field) {
    char line[256];
    long kib = -1;
    FILE *file = fopen("/proc/self/status", "r");
    CHECK(file);
    while (fgets(line, sizeof line, file))
        if (strncmp(line, field, strlen(field)) == 0) kib = atol(line + strlen(field));
    CHECK(fclose(file) == 0 && kib >= 0);
    return kib * 1024;
}

/* The pages of the whole job's memory file. Unlike RssShmem, this counts those that are unmapped but not freed. */
static inline long held_by_job(void) {
    long most = -1;
    DIR *folder = opendir("/proc/self/fd");
    CHECK(folder);
    for (struct dirent *entry; (entry = readdir(folder));) {
        char target[8];
        struct stat file;
        if (readlinkat(dirfd(folder), entry->d_name, target, 7) == 7 && memcmp(target, "/memfd:", 7) == 0 &&
            fstat(atoi(entry->d_name), &file) == 0 && file.st_blocks * 512 > most)
            most = file.st_blocks * 512;
    }
    CHECK(closedir(folder) == 0 && most >= 0);
    return most;
}

/* The same, at a moment when no PE is changing it. */
static inline long settled(void) {
    shmem_barrier_all();
    long held = held_by_job();
    shmem_barrier_all();
    return held;
}

#endif
