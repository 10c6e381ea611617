/* Parallel HDF5: all ranks write a table of numbers, and each reads its neighbour's share back and checks it.
 *     hdf5 FILE [MiB for each rank]
 * Prints "case milliseconds" for each way to share the table out and to transfer it. A time includes opening and
 * closing the file. */
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>

#define MUST(call) must(call, #call)

static int rank, ranks;
static hsize_t each; /* numbers in each rank's share */

/* The table is cut into runs of this many numbers, which go to the ranks in turn. Zero means one run for each. */
static const struct {
    const char *name;
    hsize_t run;
} layouts[] = {{"contiguous", 0}, {"interleaved_4k", 512}, {"interleaved_64", 8}};

static hid_t must(hid_t result, const char *what) {
    if (result >= 0) return result;
    fprintf(stderr, "rank %d: failed: %s\n", rank, what);
    return MPI_Abort(MPI_COMM_WORLD, 3);
}

/* The table holds each number's own position. */
static long position(size_t index, hsize_t run, int owner) { return (index / run * ranks + owner) * run + index % run; }

static hid_t share_of(int owner, hsize_t run) {
    hsize_t all = each * ranks, start = owner * run, stride = ranks * run, count = each / run;
    hid_t space = MUST(H5Screate_simple(1, &all, NULL));
    MUST(H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, &stride, &count, &run));
    return space;
}

/* Returns the slowest rank's time. */
static double transfer(const char *path, const char *name, int is_write, H5FD_mpio_xfer_t mode, hid_t share, long *data) {
    hid_t memory = MUST(H5Screate_simple(1, &each, NULL));
    hid_t access = MUST(H5Pcreate(H5P_FILE_ACCESS)), how = MUST(H5Pcreate(H5P_DATASET_XFER));
    hid_t creation = MUST(H5Pcreate(H5P_DATASET_CREATE));
    MUST(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
    MUST(H5Pset_dxpl_mpio(how, mode));
    MUST(H5Pset_obj_track_times(creation, 0));

    MPI_Barrier(MPI_COMM_WORLD);
    double time = -MPI_Wtime();
    hid_t file = MUST(H5Fopen(path, is_write ? H5F_ACC_RDWR : H5F_ACC_RDONLY, access));
    hid_t table = MUST(is_write ? H5Dcreate2(file, name, H5T_NATIVE_LONG, share, H5P_DEFAULT, creation, H5P_DEFAULT)
                                : H5Dopen2(file, name, H5P_DEFAULT));
    MUST(is_write ? H5Dwrite(table, H5T_NATIVE_LONG, memory, share, how, data)
                  : H5Dread(table, H5T_NATIVE_LONG, memory, share, how, data));
    MUST(H5Dclose(table));
    MUST(H5Fclose(file));
    time += MPI_Wtime();
    MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);

    MUST(H5Pclose(access) | H5Pclose(how) | H5Pclose(creation) | H5Sclose(memory) | H5Sclose(share));
    return time;
}

static void write_and_read(const char *path, const char *layout, hsize_t run, H5FD_mpio_xfer_t mode, long *data) {
    char name[64];
    snprintf(name, sizeof name, "%s_%s", layout, mode == H5FD_MPIO_COLLECTIVE ? "collective" : "independent");
    int neighbour = (rank + 1) % ranks;
    for (size_t i = 0; i < each; i++) data[i] = position(i, run, rank);
    double writing = transfer(path, name, 1, mode, share_of(rank, run), data);
    for (size_t i = 0; i < each; i++) data[i] = -1;
    double reading = transfer(path, name, 0, mode, share_of(neighbour, run), data);
    for (size_t i = 0; i < each; i++) MUST(data[i] == position(i, run, neighbour) ? 0 : -1);
    if (rank == 0) printf("write_%s %.3f\nread_%s %.3f\n", name, writing * 1e3, name, reading * 1e3);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int mebibytes = argc > 2 ? atoi(argv[2]) : 16;
    MUST(argc > 1 && mebibytes > 0 ? 0 : -1);
    each = ((hsize_t)mebibytes << 20) / sizeof(long);
    long *data = malloc(each * sizeof(long));
    MUST(data ? 0 : -1);

    hid_t access = MUST(H5Pcreate(H5P_FILE_ACCESS)), creation = MUST(H5Pcreate(H5P_FILE_CREATE));
    /* Without times in it, the file is the same in every run. */
    MUST(H5Pset_obj_track_times(creation, 0));
    MUST(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
    MUST(H5Fclose(MUST(H5Fcreate(argv[1], H5F_ACC_TRUNC, creation, access))));
    MUST(H5Pclose(access) | H5Pclose(creation));
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        hsize_t run = layouts[i].run ? layouts[i].run : each;
        write_and_read(argv[1], layouts[i].name, run, H5FD_MPIO_COLLECTIVE, data);
        write_and_read(argv[1], layouts[i].name, run, H5FD_MPIO_INDEPENDENT, data);
    }
    free(data);
    return MPI_Finalize();
}
