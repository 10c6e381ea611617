/* Starting and ending MPI, rightly and wrongly. */
#include "programs/scenario.h"
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>

static int variable = 1;

static void *is_main(void *flag) { return MPI_Is_thread_main(flag) ? NULL : flag; }

static int ask(int (*question)(int *)) {
    int answer = -1;
    CHECK(question(&answer) == MPI_SUCCESS);
    return answer;
}

static int is_shared(const void *address) {
    FILE *maps = fopen("/proc/self/maps", "r");
    char *start, *end, mode[5];
    while (fscanf(maps, "%p-%p %4s%*[^\n]", (void **)&start, (void **)&end, mode) == 3) {
        if (start <= (const char *)address && (const char *)address < end) return mode[3] == 's';
    }
    return -1;
}

static void finalize(void) { MPI_Finalize(); }

int main(int argc, char **argv) {
    const char *scenario = argv[1];
    int rank;
    SCENARIOS
    WHEN(level) {
        int levels[] = {MPI_THREAD_SINGLE, MPI_THREAD_FUNNELED, MPI_THREAD_SERIALIZED, MPI_THREAD_MULTIPLE};
        int required = levels[atoi(argv[2])], provided, flag = -1;
        pthread_t thread;
        CHECK(!ask(MPI_Initialized) && !ask(MPI_Finalized));
        MPI_Init_thread(&argc, &argv, required, &provided);
        CHECK(provided == required && ask(MPI_Query_thread) == required && ask(MPI_Is_thread_main));
        CHECK(!pthread_create(&thread, NULL, is_main, &flag) && !pthread_join(thread, NULL) && flag == 0);
        CHECK(ask(MPI_Initialized) && !ask(MPI_Finalized) && is_shared(&variable) == 0);
        MPI_Finalize();
        CHECK(ask(MPI_Initialized) && ask(MPI_Finalized));
    }
    WHEN(abort) {
        MPI_Init(NULL, NULL);
        atexit(finalize);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        if (rank == 1) {
            printf("last words");
            MPI_Abort(MPI_COMM_SELF, atoi(argv[2]));
        }
        MPI_Finalize();
    }
    WHEN(too_early) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    WHEN(too_late) {
        MPI_Init(NULL, NULL);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        MPI_Finalize();
        MPI_Finalize();
    }
    WHEN(twice) {
        MPI_Init(NULL, NULL);
        MPI_Init(NULL, NULL);
    }
    WHEN(no_level) MPI_Init_thread(NULL, NULL, 77, &rank);
    WHEN(fatal) {
        MPI_Init(NULL, NULL);
        MPI_Comm_rank(MPI_COMM_NULL, &rank);
    }
    WHEN(load) CHECK(dlopen(argv[2], RTLD_NOW));
    NO_OTHERS;
    return 0;
}
