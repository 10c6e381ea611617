/* Each PE reports on what the launcher has given it, in lines that start with its number. */
#define _GNU_SOURCE
#include "scenario.h"
#include <dlfcn.h>
#include <sched.h>
#include <sys/stat.h>

static int me;

static void arguments(char **words) {
    printf("%d ", me);
    while (*words) printf("[%s]", *words++);
    puts("");
}

/* PE 0 reads last, so the others would get its input if they could. */
static void input(void) {
    char text[100] = "";
    if (me == 0) shmem_barrier_all();
    size_t len = fread(text, 1, sizeof text, stdin);
    CHECK(feof(stdin));
    if (me != 0) shmem_barrier_all();
    printf("%d [%.*s]\n", me, (int)len, text);
}

static void input_inode(void) {
    struct stat file;
    CHECK(fstat(STDIN_FILENO, &file) == 0);
    printf("%d %ju\n", me, (uintmax_t)file.st_ino);
}

static void cpus(void) {
    cpu_set_t allowed;
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    printf("%d", me);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed)) printf(" %d", cpu);
    puts("");
}

static void library(void) {
    Dl_info found;
    CHECK(dladdr(dlsym(RTLD_NEXT, "shmem_init"), &found));
    printf("%d %s\n", me, found.dli_fname);
}

/* Lines of many lengths, each written a little at a time. */
static void chatter(void) {
    for (int line = 0; line < 300; line++) {
        printf("%d %d ", me, line);
        for (int i = 0; i < line * 3; i++) putchar('a' + me);
        if (line % 50 == 0) shmem_barrier_all();
        putchar('\n');
    }
}

static void start(char **command) {
    pid_t child = fork();
    if (child == 0) execv(command[0], command), _exit(127);
    CHECK(status_of(child) == 0);
}

int main(int argc, char **argv) {
    CHECK(argc >= 2);
    const char *scenario = argv[1];
    shmem_init();
    me = shmem_my_pe();
    SCENARIOS
    WHEN(arguments) arguments(argv + 2);
    WHEN(input) input();
    WHEN(input_inode) input_inode();
    WHEN(variable) printf("%d %s\n", me, getenv(argv[2]));
    WHEN(cpus) cpus();
    WHEN(library) library();
    WHEN(chatter) chatter();
    WHEN(start) start(argv + 2);
    NO_OTHERS
    shmem_finalize();
}
