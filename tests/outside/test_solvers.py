"""conda-forge's PETSc, HDF5 and FFTW give the same answers on our library as on the MPICH that they were built for."""

import filecmp
import re
from pathlib import Path

import fetch
import pytest
from libraries import Mpich, build_with_solvers

pytestmark = pytest.mark.outside

HERE = Path(__file__).resolve().parent
# MUMPS is written in Fortran, and calls MPI through MPICH's binding library.
SOLVERS = {
    "algebraic multigrid": "-ksp_type cg -pc_type gamg",
    "geometric multigrid": "-ksp_type pipecg -pc_type mg -pc_mg_levels 3 -pc_mg_galerkin",
    "hypre": "-pc_type hypre",
    "mumps": "-pc_type lu -pc_factor_mat_solver_type mumps",
    "superlu": "-pc_type lu -pc_factor_mat_solver_type superlu_dist",
    "windows": "-pc_type asm -sf_type window",
    "neighbours": "-pc_type asm -sf_type neighbor -build_twosided ibarrier",
}


@pytest.fixture(scope="module")
def mpich():
    return Mpich(fetch.solvers())


@pytest.fixture(scope="module")
def petsc(tmp_path_factory):
    return build_with_solvers(HERE / "petsc.c", tmp_path_factory.mktemp("petsc"), "-lpetsc")


@pytest.mark.parametrize("solver", SOLVERS)
def test_petsc_finds_the_same_solution(ours, mpich, petsc, tmp_path, solver):
    def solve(library, ranks):
        options = ["-ksp_rtol", 1e-12, "-ksp_error_if_not_converged", "-ksp_monitor", *SOLVERS[solver].split()]
        output = library.succeed(ranks, petsc, *options, cwd=tmp_path).stdout
        return output.count("Residual norm"), list(map(float, re.findall(r"^\d\.\d+e.*", output, re.M)))

    steps, solution = solve(mpich, 2)
    assert len(solution) == 33 * 33 and min(solution) > 1
    # Some solvers add up messages in the order in which they come.
    assert solve(ours, 2) == (steps, pytest.approx(solution, rel=1e-12))
    assert solve(ours, 5)[1] == pytest.approx(solution, rel=1e-8)


def test_fftw_gives_the_same_transform(ours, mpich, tmp_path):
    program = build_with_solvers(HERE / "fftw.c", tmp_path, "-lfftw3_mpi", "-lfftw3")

    def transform(library, ranks):
        lines = library.succeed(ranks, program, cwd=tmp_path).stdout.splitlines()
        return [complex(*map(float, line.split())) for line in lines]

    reference, size = transform(mpich, 2), 61 * 91
    assert reference[size:] == pytest.approx([size * complex(at * at % 101, at % 7) for at in range(size)], abs=1e-6)
    assert transform(ours, 2) == reference
    assert transform(ours, 5) == pytest.approx(reference, abs=1e-6)


def test_hdf5_writes_the_same_file_and_reads_it_back(ours, mpich, tmp_path):
    program = build_with_solvers(HERE.parents[1] / "bench/hdf5.c", tmp_path, "-lhdf5")
    # The tables are the same if the ranks' shares add up to the same.
    runs = {"mpich.h5": (mpich, 2, 3), "two.h5": (ours, 2, 3), "three.h5": (ours, 3, 2)}
    for name, (library, ranks, mebibytes) in runs.items():
        job = library.succeed(ranks, program, name, mebibytes, cwd=tmp_path)
        assert len(job.stdout.splitlines()) == 12
        assert filecmp.cmp(tmp_path / name, tmp_path / "mpich.h5", shallow=False)


@pytest.mark.parametrize("options", ["", "--collective", "--collective --interleaved --chunk"])
def test_hdf5s_own_tool_finds_its_data_intact(ours, tmp_path, options):
    # A ready-built program's own search path outranks the library path.
    preload = ["-x", f"LD_PRELOAD={ours.prefix}/lib/libmpi.so.12"]
    sizes = ["--num-bytes=256K", "--block-size=4K", "--min-xfer-size=16K", "--max-xfer-size=64K"]
    command = [fetch.solvers() / "bin/h5perf", "--api=mpiio,phdf5", "--debug=v", "-p", 3, *sizes, *options.split()]
    job = ours.succeed(3, *preload, *command, cwd=tmp_path)
    assert job.stdout.count("Read (1 iteration(s))") == 6
    assert "verify failed" not in job.stdout and job.stderr == ""
