/* Solves Poisson's equation on a grid as PETSc's options say, and prints the solution after a trip through MPI-IO. */
#include <petscdmda.h>
#include <petscksp.h>

enum { SIDE = 33 };

static PetscErrorCode fill_matrix(KSP solver, Mat matrix, Mat same, void *unused) {
    DM grid;
    DMDALocalInfo part;
    PetscCall(KSPGetDM(solver, &grid));
    PetscCall(DMDAGetLocalInfo(grid, &part));
    for (PetscInt j = part.ys; j < part.ys + part.ym; j++)
        for (PetscInt i = part.xs; i < part.xs + part.xm; i++) {
            /* Entries that lie outside the grid are dropped. */
            MatStencil star[] = {{.i = i, .j = j}, {.i = i - 1, .j = j}, {.i = i, .j = j - 1},
                                 {.i = i + 1 < part.mx ? i + 1 : -1, .j = j}, {.i = i, .j = j + 1 < part.my ? j + 1 : -1}};
            PetscScalar weights[] = {4, -1, -1, -1, -1};
            PetscCall(MatSetValuesStencil(matrix, 1, star, 5, star, weights, INSERT_VALUES));
        }
    PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    return MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY);
}

static PetscErrorCode fill_source(KSP solver, Vec source, void *unused) { return VecSet(source, 1); }

static PetscErrorCode open_file(PetscFileMode mode, PetscViewer *file) {
    PetscCall(PetscViewerCreate(PETSC_COMM_WORLD, file));
    PetscCall(PetscViewerSetType(*file, PETSCVIEWERBINARY));
    PetscCall(PetscViewerBinarySetUseMPIIO(*file, PETSC_TRUE));
    PetscCall(PetscViewerFileSetMode(*file, mode));
    return PetscViewerFileSetName(*file, "solution");
}

int main(int argc, char **argv) {
    DM grid;
    KSP solver;
    Vec solution;
    PetscViewer file;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, SIDE, SIDE,
                           PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, &grid));
    PetscCall(DMSetUp(grid));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetDM(solver, grid));
    PetscCall(KSPSetComputeOperators(solver, fill_matrix, NULL));
    PetscCall(KSPSetComputeRHS(solver, fill_source, NULL));
    PetscCall(KSPSetFromOptions(solver));
    PetscCall(KSPSolve(solver, NULL, NULL));
    PetscCall(KSPGetSolution(solver, &solution));

    PetscCall(open_file(FILE_MODE_WRITE, &file));
    PetscCall(VecView(solution, file));
    PetscCall(PetscViewerDestroy(&file));
    PetscCall(VecSet(solution, 0));
    PetscCall(open_file(FILE_MODE_READ, &file));
    PetscCall(VecLoad(solution, file));
    PetscCall(PetscViewerDestroy(&file));

    PetscCall(PetscViewerPushFormat(PETSC_VIEWER_STDOUT_WORLD, PETSC_VIEWER_ASCII_MATLAB));
    PetscCall(PetscObjectSetName((PetscObject)solution, "solution"));
    PetscCall(VecView(solution, PETSC_VIEWER_STDOUT_WORLD));
    PetscCall(PetscViewerPopFormat(PETSC_VIEWER_STDOUT_WORLD));
    PetscCall(KSPDestroy(&solver));
    PetscCall(DMDestroy(&grid));
    return PetscFinalize();
}
