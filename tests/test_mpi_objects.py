"""MPI's lifetime, errors, info objects, attributes, groups, communicators and topologies."""

import re

import pytest


@pytest.fixture
def lifetime(mpi):
    return mpi.build("lifetime.c", "-pthread", "-ldl")


@pytest.mark.parametrize(
    ("chapter", "ranks"),
    [("info", 2), ("errors", 2), ("attributes", 2), ("groups", 5), ("topologies", 7)]
    + [("communicators", ranks) for ranks in (1, 2, 5, 12)],
)
def test_a_chapter_keeps_the_standard_and_names_bad_arguments(mpi, chapter, ranks):
    mpi.succeed(ranks, mpi.build(f"{chapter}.c"))


@pytest.mark.parametrize("level", range(4))
def test_every_thread_level_is_granted_and_variables_stay_private(mpi, lifetime, level):
    mpi.succeed(2, lifetime, "level", level)


def test_a_program_runs_with_no_launcher(rushmem, lifetime):
    assert rushmem.run(lifetime, "level", 3).returncode == 0


@pytest.mark.parametrize(("code", "status"), [(0, 0), (42, 42), (256, 1), (-1, 255)])
def test_an_abort_ends_the_job_with_its_code(mpi, lifetime, code, status):
    job = mpi.launch(3, lifetime, "abort", code)
    assert (job.returncode, job.stdout) == (status, "last words")
    assert job.stderr == f"rushmem: rank 1: MPI_Abort was called with code {code}\n"


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ("too_early", "MPI_Comm_rank: MPI_Init has not been called"),
        ("too_late", "MPI_Finalize: MPI_Finalize has been called"),
        ("twice", "MPI_Init: MPI can be initialized only once"),
        ("no_level", "MPI_Init_thread: required (77) is not one of the MPI_THREAD_ constants"),
        ("fatal", "MPI_Comm_rank: comm is MPI_COMM_NULL"),
    ],
)
def test_a_fatal_error_ends_the_job_with_one_line(mpi, lifetime, scenario, message):
    job = mpi.launch(3, lifetime, scenario)
    assert job.returncode == 1
    assert re.fullmatch(rf"rushmem: rank \d: {re.escape(message)}\n", job.stderr)


def test_a_process_may_have_two_names_of_one_abi_but_not_two_abis(rushmem, abi, lifetime):
    for library, its_abi in [("libmpich.so.12", "mpich"), ("libmpi_abi.so.1", "standard")]:
        job = rushmem.run(lifetime, "load", rushmem.prefix / "lib" / library)
        assert (job.returncode, "uses both" in job.stderr) == ((0, False) if its_abi == abi else (1, True))


@pytest.mark.parametrize("order", ["MSSM", "MSMS", "SMMS", "SMSM", "MMSS", "SSMM", "MSSSSM"])
def test_openshmem_starts_and_ends_in_any_order_beside_mpi(mpi, order):
    mpi.succeed(3, mpi.build("with_openshmem.c", "-lrushmem"), order)
