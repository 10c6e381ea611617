"""Sessions, partitioned transfers and the tool interface."""

import pytest


@pytest.fixture
def sessions(mpi):
    return mpi.build("sessions.c", "-pthread")


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("scenario", ["questions", "buffers", "around_the_world", "uneven", "threads"])
def test_sessions_start_and_end_in_any_number_and_order(mpi, sessions, scenario, ranks):
    mpi.succeed(ranks, sessions, scenario)


def test_the_last_session_sees_out_freed_sends_unless_nobody_will_take_them(mpi, sessions):
    mpi.succeed(3, sessions, "freed_sends")


def test_a_freed_send_reaches_a_rank_that_was_between_sessions(mpi, sessions):
    mpi.succeed(2, sessions, "between_sessions")


def test_a_rank_may_exit_while_others_are_still_freeing_a_window(mpi, sessions):
    mpi.succeed(3, sessions, "slow_free")


@pytest.mark.parametrize("copy", ["", "ring"])
def test_a_transfer_to_a_rank_that_has_exited_fails(mpi, sessions, copy):
    mpi.succeed(2, sessions, "outlived", env={"RUSHMEM_COPY": copy})


@pytest.mark.parametrize(
    ("scenario", "message"), [("unfinalized", "exited without finalizing"), ("no_world", "MPI_Barrier: comm")]
)
def test_a_session_must_be_finalized_and_has_no_world(mpi, sessions, scenario, message):
    job = mpi.launch(2, sessions, scenario)
    assert (job.returncode, message in job.stderr) == (1, True), job.stderr


@pytest.mark.parametrize(("ranks", "copy"), [(1, ""), (2, ""), (3, "ring")])
def test_partitions_arrive_as_they_are_marked_whatever_the_two_shapes(mpi, ranks, copy):
    mpi.succeed(ranks, mpi.build("partitioned.c", "-pthread"), env={"RUSHMEM_COPY": copy})


def test_tools_change_settings_and_count_traffic(mpi):
    job = mpi.succeed(2, mpi.build("tool.c"), env={"RUSHMEM_COPY": "ring", "RUSHMEM_EAGER_LIMIT": "2k"})
    assert "rushmem: inline" in job.stderr
