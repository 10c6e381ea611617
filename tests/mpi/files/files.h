/* What the tests of files share. They run in an empty directory. */
#include "../objects.h"
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define IGNORE MPI_STATUS_IGNORE
#define SCRATCH (MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE)
/* The MPI_Offset that a function stores through its last parameter. */
#define ASK_OFFSET(function, ...)           \
    ({                                      \
        MPI_Offset answer = -99;            \
        OK(function(__VA_ARGS__, &answer)); \
        answer;                             \
    })

static inline MPI_File opened(const char *name, int amode) {
    MPI_File file;
    OK(MPI_File_open(MPI_COMM_WORLD, name, amode, MPI_INFO_NULL, &file));
    return file;
}

static inline void meet(void) { OK(MPI_Barrier(MPI_COMM_WORLD)); }

/* Shows one element in every `period`, from the one numbered `first` on. */
static inline void interleave(MPI_File file, MPI_Datatype element, int first, int period, const char *datarep) {
    MPI_Datatype tile;
    MPI_Aint lower, extent;
    OK(MPI_Type_get_extent(element, &lower, &extent));
    OK(MPI_Type_create_resized(element, 0, period * extent, &tile));
    OK(MPI_Type_commit(&tile));
    OK(MPI_File_set_view(file, first * extent, element, tile, datarep, MPI_INFO_NULL));
    OK(MPI_Type_free(&tile));
}

/* Reads a file without MPI. */
static inline long peek(const char *name, long offset, void *bytes, long len) {
    int descriptor = open(name, O_RDONLY);
    CHECK(descriptor >= 0);
    len = pread(descriptor, bytes, len, offset);
    CHECK(close(descriptor) == 0);
    return len;
}
