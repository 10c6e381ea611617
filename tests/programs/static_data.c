/* Checks what sharing the executable's variables must not change. Usage: static_data SCENARIO */
#include "usage.h"

#define VAST (1024 * MIB)

static volatile char vast[VAST];
static volatile long initialised = 1;

static long resident(void) { return status("RssAnon:") + status("RssShmem:"); }

static void stays_sparse(void) {
    int right = (shmem_my_pe() + 1) % shmem_n_pes();
    CHECK(shmem_char_g((char *)&vast[VAST / 2], right) == 1);
    shmem_char_p((char *)&vast[VAST - 1], 2, right);
    CHECK(settled() < shmem_n_pes() * 32 * MIB && status("VmHWM:") < 32 * MIB && vast[VAST - 1] == 2);
}

/* The parent writes straight after the fork, and the child looks only after that. */
static void fork_copies(void) {
    int gate[2];
    char byte;
    initialised = vast[0] = 3;
    CHECK(pipe(gate) == 0);
    pid_t child = fork();
    if (child == 0) {
        CHECK(read(gate[0], &byte, 1) == 1);
        CHECK(initialised == 3 && vast[0] == 3 && vast[VAST / 2] == 1 && vast[VAST / 4] == 0);
        CHECK(resident() < 32 * MIB);
        initialised = vast[0] = vast[VAST / 8] = 5;
        pid_t grandchild = fork();
        if (grandchild == 0) _exit(initialised++);
        CHECK(status_of(grandchild) == 5 && initialised == 5);
        exit(0);
    }
    initialised = vast[0] = vast[VAST / 4] = 4;
    CHECK(write(gate[1], "", 1) == 1 && status_of(child) == 0);
    CHECK(initialised == 4 && vast[0] == 4 && vast[VAST / 8] == 0 && resident() < 32 * MIB);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    const char *scenario = argv[1];
    vast[VAST / 2] = 1;
    if (strcmp(scenario, "fork_before_init") == 0) fork_copies();
    shmem_init();
    if (strcmp(scenario, "fork_while_running") == 0) fork_copies();
    stays_sparse();
    shmem_finalize();
    if (strcmp(scenario, "fork_after_finalize") == 0) fork_copies();
}
