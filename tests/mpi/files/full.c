/* Scattered writes, on a file system that has less than 2 MiB. */
#include "files.h"

static void test(void) {
    enum { COUNT = 30000 };
    static int values[COUNT];
    MPI_File file = opened("full", SCRATCH);
    interleave(file, MPI_INT, me, 32, "native");
    FAILS(NO_SPACE, "No space left", MPI_File_write(file, values, COUNT, MPI_INT, IGNORE));
    FAILS(NO_SPACE, "No space left", MPI_File_preallocate(file, 4 << 20));
    OK(MPI_File_close(&file));
}
