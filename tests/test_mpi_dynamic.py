"""Spawned jobs, and jobs that connect through ports, names and sockets."""

import socket
import subprocess
import uuid
from contextlib import contextmanager

import pytest
from conftest import PATIENCE_S


@pytest.fixture
def dynamic(mpi):
    return mpi.build("dynamic.c", "-pthread")


@pytest.mark.parametrize(
    ("scenario", "ranks"), [("talk", 1), ("talk", 2), ("siblings", 1), ("several", 2), ("refused", 2), ("many", 1)]
)
def test_spawned_jobs(mpi, dynamic, scenario, ranks):
    mpi.succeed(ranks, dynamic, scenario, env={"RUSHMEM_UNIVERSE_SIZE": "99"})


@pytest.mark.parametrize("scenario", ["talk", "siblings"])
@pytest.mark.parametrize("path", ["", "ring", "cma"])
def test_a_program_with_no_launcher_spawns_on_every_copy_path(rushmem, dynamic, scenario, path):
    job = rushmem.run(dynamic, scenario, env={"RUSHMEM_COPY": path})
    assert job.returncode == 0, job.stderr


@pytest.mark.parametrize("who", ["parent", "child"])
def test_disconnecting_does_not_wait_for_a_job_that_has_finalized(mpi, dynamic, who):
    mpi.succeed(2, dynamic, "lopsided", who)


@pytest.mark.parametrize("scenario", ["streams", "forked"])
def test_closed_streams_and_forked_children_get_none_of_the_librarys_descriptors(rushmem, dynamic, scenario):
    job = rushmem.run(dynamic, scenario)
    assert job.returncode == 0, job.stderr


def test_a_client_may_die_while_the_server_is_still_disconnecting(mpi, dynamic):
    mpi.succeed(3, dynamic, "hasty")


def test_a_parent_outlasts_its_children(mpi, dynamic):
    assert mpi.succeed(1, dynamic, "late").stdout == "got 7\n"


@pytest.mark.parametrize(
    ("who", "how", "status", "words"),
    [
        ("child", "abort", 42, "spawned rank 0: MPI_Abort was called with code 42"),
        ("child", "die", 137, "spawned rank 0 was killed by signal 9"),
        ("parent", "abort", 42, "rushmem: rank 0: MPI_Abort"),
        ("parent", "die", 137, "rushmem: rank 0 was killed by signal 9"),
    ],
)
def test_a_failure_on_either_side_ends_both(mpi, dynamic, who, how, status, words):
    # A process that was left would hold the pipes open, and this would not return.
    job = mpi.launch(2, dynamic, "failure", who, how)
    assert job.returncode == status
    assert words in job.stderr


@contextmanager
def started(*command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def server(rushmem, dynamic, request):
    """A job that serves two clients, and the name that it has published. With a parameter, it only disconnects."""
    name = str(uuid.uuid4())
    words = getattr(request, "param", [])
    with started(rushmem.tool("mpiexec"), "-n", "2", dynamic, "server", name, *words) as process:
        assert process.stdout.readline() == "ready\n"
        yield process, name


def test_a_server_outlives_a_client_that_dies_after_it_has_disconnected(rushmem, dynamic, server):
    process, name = server
    assert rushmem.run(dynamic, "client", name, "disconnected").returncode == -9
    rushmem.succeed(2, dynamic, "client", name)
    assert process.wait(PATIENCE_S) == 0


@pytest.mark.parametrize("server", [[], ["disconnecting"]], indirect=True)
@pytest.mark.parametrize("how", ["connected", "forked"])
def test_a_server_ends_if_a_connected_client_dies(dynamic, server, how):
    process, name = server
    # The client's forked child lasts until its input is closed.
    with started(dynamic, "client", name, how, stdin=subprocess.PIPE):
        assert process.wait(PATIENCE_S) == 1
    assert "a job that this one is connected to has failed" in process.stderr.read()


def test_two_programs_join_over_a_socket_and_leave_it_quiet(rushmem, dynamic):
    near, far = socket.socketpair()
    with near, far, started(dynamic, "join", stdin=far) as other:
        assert rushmem.run(dynamic, "join", stdin=near).returncode == 0
        assert other.wait(PATIENCE_S) == 0
