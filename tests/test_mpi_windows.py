"""MPI's one-sided transfers, over each kind of memory and each way to reach it."""

import pytest

# `KERNEL` is for the stand-in in mpi/windows.h.
WAYS = {
    "cma": {},
    "ring": {"RUSHMEM_COPY": "ring"},
    "refused": {"KERNEL": "refuses"},
    "refused_later": {"KERNEL": "gives_up"},
    "short_copies": {"KERNEL": "stops_short"},
}


def run(mpi, ranks, subject, way="cma", *arguments):
    mpi.succeed(ranks, mpi.build(f"windows_{subject}.c", "-O1", "-pthread"), *arguments, env=WAYS[way])


@pytest.mark.parametrize(("ranks", "way"), [(1, "cma"), (3, "ring")] + [(2, way) for way in WAYS if way != "ring"])
def test_transfers_agree_with_a_model(mpi, ranks, way):
    run(mpi, ranks, "transfers", way)


@pytest.mark.parametrize("way", WAYS)
def test_a_target_that_never_calls_the_library_is_not_waited_for(mpi, way):
    run(mpi, 2, "passive", way)


@pytest.mark.parametrize(("ranks", "way"), [(2, "cma"), (3, "ring"), (10, "cma")])
def test_contention_loses_no_update_and_starves_nobody(mpi, ranks, way):
    run(mpi, ranks, "contention", way)


@pytest.mark.parametrize(("subject", "way"), [("transfers", "cma"), ("transfers", "ring"), ("contention", "cma")])
def test_a_window_may_span_jobs(mpi, subject, way):
    run(mpi, 2, subject, way, "spawn")


def test_a_window_describes_itself_and_names_bad_arguments(mpi):
    run(mpi, 3, "objects")


def test_thousands_of_windows_hold_no_descriptor_and_large_ones_touch_no_page(mpi):
    run(mpi, 2, "many")
