"""MPI's files."""

import pytest


def run(mpi, ranks, name, folder):
    mpi.succeed(ranks, mpi.build(f"files/{name}.c", "-O1", "-pthread", "-rdynamic"), cwd=folder)


@pytest.mark.parametrize("ranks", [1, 2, 5])
def test_random_views_and_memory_types_agree_with_an_array_of_bytes(mpi, ranks, tmp_path):
    run(mpi, ranks, "views", tmp_path)


@pytest.mark.parametrize("ranks", [1, 4])
def test_handles_and_file_pointers_keep_the_standard_and_leave_no_file_behind(mpi, ranks, tmp_path):
    run(mpi, ranks, "handles", tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("ranks", [1, 3])
def test_other_representations_convert_data_and_scale_views(mpi, ranks, tmp_path):
    run(mpi, ranks, "representations", tmp_path)


def test_system_calls_are_few_and_their_failures_reach_every_rank(mpi, tmp_path):
    run(mpi, 3, "system", tmp_path)


def test_a_disk_that_fills_up_under_scattered_writes_is_an_error(rushmem, mpi, tmp_path):
    script = 'mount -t tmpfs -o size=1m small "$0" && cd "$0" && exec "$@"'
    confined = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    if rushmem.run(*confined, "true").returncode != 0:
        pytest.skip("this user cannot mount a file system in a namespace")
    job = rushmem.run(*confined, rushmem.tool("mpiexec"), "-n", 2, mpi.build("files/full.c"))
    assert job.returncode == 0, job.stderr


@pytest.mark.parametrize("abi", ["standard"])
def test_large_accesses_work_in_bounded_memory(mpi, tmp_path):
    run(mpi, 2, "large", tmp_path)
