/* Jobs that spawn and connect to each other. The first argument names a scenario, which parents and children both run. */
#include "check.h"
#include <dirent.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define SELF MPI_COMM_SELF
#define ASK(function, ...) ({ int answer = -99; function(__VA_ARGS__, &answer); answer; })

static char *program, **words;
static MPI_Comm parent;
static int me;

static int is_error(int code, int class, const char *cause) {
    char text[MPI_MAX_ERROR_STRING];
    ASK(MPI_Error_string, code, text);
    if (ASK(MPI_Error_class, code) == class && strstr(text, cause)) return 1;
    fprintf(stderr, "%s\n", text);
    return 0;
}

/* In a parent, spawns this scenario. Returns the communicator between the two. */
static MPI_Comm family(MPI_Comm comm, int children) {
    MPI_Comm inter = parent;
    if (parent == MPI_COMM_NULL)
        MPI_Comm_spawn(program, words, children, MPI_INFO_NULL, ASK(MPI_Comm_size, comm) - 1, comm, &inter, MPI_ERRCODES_IGNORE);
    return inter;
}

/* Messages of every path between all pairs, and collectives. */
static void exercise(MPI_Comm comm) {
    int rank = ASK(MPI_Comm_rank, comm), size = ASK(MPI_Comm_size, comm), sum, *out, *in;
    enum { MOST = 300007 };
    MPI_Alloc_mem(MOST * sizeof(int), MPI_INFO_NULL, &out);
    MPI_Alloc_mem(MOST * sizeof(int), MPI_INFO_NULL, &in);
    for (int index = 0; index < MOST; index++) out[index] = index * 31 + rank;
    for (int step = 0; step < size; step++)
        for (int count = 3; count <= MOST; count = count * 10 + (count == 30000 ? 7 : 0)) {
            int from = (rank + size - step) % size;
            MPI_Sendrecv(out, count, MPI_INT, (rank + step) % size, step, in, count, MPI_INT, MPI_ANY_SOURCE, step, comm, MPI_STATUS_IGNORE);
            for (int index = 0; index < count; index++) CHECK(in[index] == index * 31 + from);
        }
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK(sum == size * (size - 1) / 2);
    MPI_Bcast(out, MOST, MPI_INT, size - 1, comm);
    CHECK(out[MOST - 1] == (MOST - 1) * 31 + size - 1);
    MPI_Free_mem(in);
    MPI_Free_mem(out);
}

/* Windows over shared and over private memory, and a file's shared pointer. */
static void share(MPI_Comm comm) {
    int rank = ASK(MPI_Comm_rank, comm), size = ASK(MPI_Comm_size, comm), private = 0, *shared;
    MPI_Win windows[2];
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, comm, &shared, &windows[0]);
    *shared = 0;
    MPI_Win_create(&private, sizeof(int), sizeof(int), MPI_INFO_NULL, comm, &windows[1]);
    for (int kind = 0; kind < 2; kind++) {
        MPI_Win_lock_all(0, windows[kind]);
        for (int other = 0; other < size; other++) MPI_Accumulate(&rank, 1, MPI_INT, other, 0, 1, MPI_INT, MPI_SUM, windows[kind]);
        MPI_Win_unlock_all(windows[kind]);
        MPI_Barrier(comm);
        CHECK((kind ? private : *shared) == size * (size - 1) / 2);
        MPI_Win_free(&windows[kind]);
    }
    char path[4096];
    MPI_File file;
    MPI_Offset position;
    snprintf(path, sizeof path, "%s.data", program);
    CHECK(!MPI_File_open(comm, path, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file));
    CHECK(!MPI_File_write_shared(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    MPI_Barrier(comm);
    CHECK(!MPI_File_get_position_shared(file, &position) && position == size * 4);
    CHECK(!MPI_File_close(&file));
}

static void merge_and_exercise(MPI_Comm inter, int is_high) {
    MPI_Comm all, copy, odd, half, again;
    MPI_Group group;
    MPI_Comm_dup(inter, &copy);
    MPI_Intercomm_merge(copy, is_high, &all);
    exercise(all);
    share(all);
    int rank = ASK(MPI_Comm_rank, all);
    MPI_Comm_split(all, rank % 2, -rank, &odd);
    exercise(odd);
    MPI_Comm_group(odd, &group);
    MPI_Comm_create(all, group, &half);
    CHECK(ASK(MPI_Comm_compare, half, odd) == MPI_CONGRUENT);
    MPI_Comm_create_from_group(group, "again", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &again);
    exercise(again);
    MPI_Group_free(&group);
    MPI_Comm *made[] = {&again, &half, &odd, &all, &copy};
    for (int index = 0; index < 5; index++) MPI_Comm_disconnect(made[index]);
}

static void talk(void) {
    MPI_Comm inter = family(WORLD, 3);
    CHECK(ASK(MPI_Comm_size, inter) == ASK(MPI_Comm_size, WORLD));
    CHECK(parent != MPI_COMM_NULL || ASK(MPI_Comm_remote_size, inter) == 3);
    merge_and_exercise(inter, 0);
    MPI_Comm_disconnect(&inter);
    MPI_Comm_get_parent(&inter);
    CHECK(inter == MPI_COMM_NULL);
}

/* Two spawned jobs, which have not met, get a communicator through their parent. */
static void siblings(void) {
    MPI_Comm inter = family(SELF, 2), first, bridge, second = MPI_COMM_NULL, local = WORLD;
    int is_first = parent == MPI_COMM_NULL;
    MPI_Bcast(&is_first, 1, MPI_INT, parent == MPI_COMM_NULL ? MPI_ROOT : 0, inter);
    if (is_first) {
        MPI_Intercomm_merge(inter, parent != MPI_COMM_NULL, &first);
        local = first;
    }
    if (parent == MPI_COMM_NULL) {
        second = family(SELF, 2);
        MPI_Bcast(&(int){0}, 1, MPI_INT, MPI_ROOT, second);
    }
    MPI_Intercomm_create(local, 0, is_first ? second : inter, 0, 5, &bridge);
    CHECK(ASK(MPI_Comm_remote_size, bridge) == (is_first ? 2 : 3));
    merge_and_exercise(bridge, !is_first);
}

static void several(void) {
    char folder[4096], *commands[] = {program, strrchr(program, '/') + 1};
    if (parent == MPI_COMM_NULL) {
        char **arguments[] = {words, (char *[]){"several", "two words", "", NULL}};
        int codes[3] = {7, 7, 7};
        MPI_Info infos[2] = {MPI_INFO_NULL};
        MPI_Info_create(&infos[1]);
        MPI_Info_set(infos[1], "wdir", "/");
        snprintf(folder, sizeof folder, "/nowhere:%.*s", (int)(commands[1] - program), program);
        MPI_Info_set(infos[1], "path", folder);
        MPI_Comm_spawn_multiple(2, commands, arguments, (int[]){1, 2}, infos, 0, WORLD, &parent, codes);
        CHECK(!codes[0] && !codes[1] && !codes[2]);
        return;
    }
    int *number, *universe;
    sigset_t blocked;
    CHECK(ASK(MPI_Comm_get_attr, WORLD, MPI_APPNUM, &number) && *number == (me > 0));
    CHECK(ASK(MPI_Comm_get_attr, WORLD, MPI_UNIVERSE_SIZE, &universe) && *universe == 99);
    CHECK(me == 0 ? !words[1] : !strcmp(words[1], "two words") && !strcmp(words[2], "") && !words[3]);
    CHECK((strcmp(getcwd(folder, sizeof folder), "/") == 0) == (me > 0));
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0 && !sigismember(&blocked, SIGTERM));
}

static void refused(void) {
    MPI_Comm inter;
    int codes[2] = {0, 0};
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
#define SPAWN(command, count) MPI_Comm_spawn(command, MPI_ARGV_NULL, count, MPI_INFO_NULL, 0, WORLD, &inter, codes)
    CHECK(is_error(SPAWN("./missing", 2), MPI_ERR_SPAWN, "cannot run \"./missing\""));
    CHECK(codes[0] && codes[1] && inter == MPI_COMM_NULL);
    CHECK(is_error(SPAWN("true", 2), MPI_ERR_SPAWN, "without initializing"));
    CHECK(is_error(SPAWN("false", 1), MPI_ERR_SPAWN, "exited with status 1"));
    CHECK(is_error(SPAWN("true", 1 << 30), me ? MPI_ERR_SPAWN : MPI_ERR_ARG, "maxprocs"));
    signal(SIGCHLD, SIG_IGN);
    CHECK(is_error(SPAWN("missing", 1), MPI_ERR_SPAWN, "No such file"));
    CHECK(is_error(SPAWN("/dev/null", 1), MPI_ERR_SPAWN, "Permission denied"));
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "timeout", "0.05");
    CHECK(is_error(MPI_Comm_connect("host:27", info, 0, WORLD, &inter), MPI_ERR_PORT, "is not from MPI_Open_port"));
    MPI_Open_port(MPI_INFO_NULL, port);
    CHECK(is_error(MPI_Comm_connect(port, info, 0, WORLD, &inter), MPI_ERR_PORT, "has not accepted"));
    MPI_Close_port(port);
    CHECK(is_error(MPI_Comm_connect(port, info, 0, WORLD, &inter), MPI_ERR_PORT, "not open"));
    CHECK(is_error(MPI_Comm_accept(port, info, 0, WORLD, &inter), MPI_ERR_PORT, "not a port that this process has open"));
    CHECK(is_error(MPI_Lookup_name("nobody's", MPI_INFO_NULL, port), MPI_ERR_NAME, "not published"));
    CHECK(is_error(MPI_Comm_join(0, &inter), MPI_ERR_ARG, "fd"));
    exercise(WORLD);
}

/* One side fails while the other waits for it. */
static void failure(void) {
    MPI_Comm inter = family(WORLD, 2);
    if (me == 0 && (parent == MPI_COMM_NULL) == !strcmp(words[1], "parent")) {
        if (!strcmp(words[2], "abort")) MPI_Abort(inter, 42);
        raise(SIGKILL);
    }
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE);
}

/* The child outlasts its parent's MPI, and gets a send that nobody waited for. */
static void late(void) {
    static char data[1 << 20];
    MPI_Comm inter = family(WORLD, 1);
    MPI_Request request;
    if (parent == MPI_COMM_NULL) {
        data[sizeof data - 1] = 7;
        MPI_Isend(data, sizeof data, MPI_CHAR, 0, 0, inter, &request);
        MPI_Request_free(&request);
        return;
    }
    usleep(100000);
    MPI_Recv(data, sizeof data, MPI_CHAR, 0, 0, inter, MPI_STATUS_IGNORE);
    usleep(100000);
    printf("got %d\n", data[sizeof data - 1]);
}

/* Only one side disconnects. */
static void lopsided(void) {
    MPI_Comm inter = family(WORLD, 2), all;
    MPI_Intercomm_merge(inter, 0, &all);
    if ((parent == MPI_COMM_NULL) != !strcmp(words[1], "parent")) return;
    MPI_Comm_disconnect(&all);
    MPI_Comm_disconnect(&inter);
}

/* The library leaves the numbers of closed streams to the program. */
static void streams(void) {
    if (parent == MPI_COMM_NULL) close(0), close(1);
    MPI_Comm inter = family(WORLD, 1);
    CHECK(parent == MPI_COMM_NULL || read(0, &(char){0}, 1) == 0);
    MPI_Comm_disconnect(&inter);
    if (parent != MPI_COMM_NULL) return;
    MPI_File file;
    char path[4096];
    snprintf(path, sizeof path, "%s.streams", program);
    CHECK(!MPI_File_open(SELF, path, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file));
    CHECK(dup(2) == 0 && dup(2) == 1);
    CHECK(!MPI_File_close(&file));
}

/* Starts a process that lasts until the end of `input`, and closes `unwanted`. Returns once it runs. */
static void fork_reader(int input, int unwanted) {
    int started[2];
    char letter;
    CHECK(pipe(started) == 0);
    int is_child = fork() == 0;
    close(started[1]);
    if (is_child) {
        close(unwanted);
        _exit(read(input, &letter, 1));
    }
    CHECK(read(started[0], &letter, 1) == 0);
}

static void forked(void) {
    char port[MPI_MAX_PORT_NAME];
    int ends[2];
    MPI_Comm inter;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Publish_name(port, MPI_INFO_NULL, port);
    CHECK(pipe(ends) == 0);
    fork_reader(ends[0], ends[1]);
    CHECK(!MPI_Unpublish_name(port, MPI_INFO_NULL, port) && !MPI_Publish_name(port, MPI_INFO_NULL, port));
    MPI_Close_port(port);
    CHECK(is_error(MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &inter), MPI_ERR_PORT, "not open"));
}

static int entries(const char *path) {
    int count = 0;
    DIR *folder = opendir(path);
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

static int shared_mappings(void) {
    char line[512];
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps)) count += strstr(line, "memfd:rushmem") != NULL;
    fclose(maps);
    return count;
}

static void *spawn_and_swap(void *comm) {
    for (int round = 0; round < (parent == MPI_COMM_NULL ? 15 : 1); round++) {
        MPI_Comm inter = family(comm ? *(MPI_Comm *)comm : SELF, 1);
        int word = parent == MPI_COMM_NULL;
        MPI_Sendrecv_replace(&word, 1, MPI_INT, 0, 0, 0, 0, inter, MPI_STATUS_IGNORE);
        CHECK(word == (parent != MPI_COMM_NULL));
        MPI_Comm_disconnect(&inter);
    }
    return NULL;
}

/* Many jobs, from several threads, leave nothing behind. */
static void many(void) {
    spawn_and_swap(NULL);
    if (parent != MPI_COMM_NULL) return;
    int descriptors = entries("/proc/self/fd"), mappings = shared_mappings();
    pthread_t threads[3];
    MPI_Comm comms[3];
    for (int index = 0; index < 3; index++) MPI_Comm_dup(SELF, &comms[index]);
    for (int index = 0; index < 3; index++) pthread_create(&threads[index], NULL, spawn_and_swap, &comms[index]);
    for (int index = 0; index < 3; index++) pthread_join(threads[index], NULL);
    /* The last jobs are still ending. */
    while (entries("/proc/self/fd") > descriptors || shared_mappings() > mappings) MPI_Iprobe(0, 0, SELF, &(int){0}, MPI_STATUS_IGNORE);
}

/* These two are launched apart. The server says when it has published the name, and serves two clients. */
static void server(void) {
    char port[MPI_MAX_PORT_NAME];
    if (me == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Publish_name(words[1], MPI_INFO_NULL, port);
        puts("ready");
        fflush(stdout);
    }
    for (int client = 0; client < 2; client++) {
        MPI_Comm inter;
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &inter);
        if (!words[2]) merge_and_exercise(inter, 0);
        MPI_Comm_disconnect(&inter);
    }
}

static void client(void) {
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm inter;
    MPI_Lookup_name(words[1], MPI_INFO_NULL, port);
    MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &inter);
    if (words[2] && !strcmp(words[2], "forked")) fork_reader(0, -1);
    if (words[2] && strcmp(words[2], "disconnected")) raise(SIGKILL);
    merge_and_exercise(inter, 1);
    MPI_Comm_disconnect(&inter);
    if (words[2]) raise(SIGKILL);
}

/* Each of many clients dies as soon as it has disconnected, while the server's ranks are still in that call. */
static void hasty(void) {
    char port[MPI_MAX_PORT_NAME], command[8192];
    MPI_Comm inter;
    if (words[1]) {
        MPI_Comm_connect(words[1], MPI_INFO_NULL, 0, WORLD, &inter);
        /* Long enough for the server to look at this job again when it wakes. */
        usleep(60000);
        MPI_Comm_disconnect(&inter);
        _exit(0);
    }
    MPI_Open_port(MPI_INFO_NULL, port);
    snprintf(command, sizeof command, "'%s' hasty %s", program, port);
    for (int round = 0; round < 15; round++) {
        FILE *client = me == 0 ? popen(command, "r") : NULL;
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &inter);
        MPI_Comm_disconnect(&inter);
        CHECK(!client || pclose(client) == 0);
    }
}

/* The standard input is a socket to another such job. */
static void join(void) {
    MPI_Comm inter;
    char letter;
    MPI_Comm_join(0, &inter);
    CHECK(write(0, "x", 1) == 1 && read(0, &letter, 1) == 1 && letter == 'x');
    merge_and_exercise(inter, 0);
    MPI_Comm_disconnect(&inter);
}

int main(int argc, char **argv) {
#define SCENARIO(name) {#name, name}
    struct { const char *name; void (*run)(void); } scenarios[] = {
        SCENARIO(talk), SCENARIO(siblings), SCENARIO(several), SCENARIO(refused), SCENARIO(failure),
        SCENARIO(late), SCENARIO(many),     SCENARIO(server),  SCENARIO(client),  SCENARIO(join),
        SCENARIO(lopsided), SCENARIO(streams), SCENARIO(forked), SCENARIO(hasty),
    }, *scenario = scenarios;
    ASK(MPI_Init_thread, &argc, &argv, MPI_THREAD_MULTIPLE);
    program = argv[0], words = argv + 1, me = ASK(MPI_Comm_rank, WORLD);
    MPI_Comm_get_parent(&parent);
    while (strcmp(scenario->name, words[0])) scenario++;
    scenario->run();
    return MPI_Finalize();
}
