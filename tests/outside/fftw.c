/* Prints FFTW's transform of a matrix that is spread over the ranks, and then the transform back. */
#include <fftw3-mpi.h>

/* Neither divides evenly among the ranks. */
enum { ROWS = 61, COLUMNS = 91 };

static void print_in_order(fftw_complex *part, int count) {
    static fftw_complex whole[ROWS * COLUMNS];
    int rank, ranks, start = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int counts[ranks], starts[ranks];
    MPI_Allgather(&count, 1, MPI_INT, counts, 1, MPI_INT, MPI_COMM_WORLD);
    for (int i = 0; i < ranks; start += counts[i++]) starts[i] = start;
    MPI_Gatherv(part, count, MPI_C_DOUBLE_COMPLEX, whole, counts, starts, MPI_C_DOUBLE_COMPLEX, 0, MPI_COMM_WORLD);
    for (int i = 0; rank == 0 && i < start; i++) printf("%.17g %.17g\n", whole[i][0], whole[i][1]);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    fftw_mpi_init();
    ptrdiff_t rows, first;
    fftw_complex *part = fftw_alloc_complex(fftw_mpi_local_size_2d(ROWS, COLUMNS, MPI_COMM_WORLD, &rows, &first));
    for (int i = 0; i < rows * COLUMNS; i++) {
        int position = first * COLUMNS + i;
        part[i][0] = position * position % 101, part[i][1] = position % 7;
    }
    for (int sign = FFTW_FORWARD; sign <= FFTW_BACKWARD; sign += 2) {
        /* Plans that are measured would differ from run to run, and so would their rounding. */
        fftw_plan plan = fftw_mpi_plan_dft_2d(ROWS, COLUMNS, part, part, MPI_COMM_WORLD, sign, FFTW_ESTIMATE);
        fftw_execute(plan);
        fftw_destroy_plan(plan);
        print_in_order(part, rows * COLUMNS);
    }
    fftw_free(part);
    fftw_mpi_cleanup();
    return MPI_Finalize();
}
