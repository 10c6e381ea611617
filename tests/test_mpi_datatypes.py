"""MPI's datatypes and reduction operations, against plain models in C."""

import pytest


def run(mpi, ranks, name):
    # The models must round after each operation, as the library does.
    mpi.succeed(ranks, mpi.build(f"datatypes/{name}.c", "-O1", "-ffp-contract=off"))


def test_random_datatypes_decode_pack_and_count_as_their_type_maps_say(mpi):
    run(mpi, 1, "packing")


@pytest.mark.parametrize("ranks", [1, 2])
def test_random_datatypes_travel_as_their_type_maps_say(mpi, ranks):
    run(mpi, ranks, "transfers")


def test_huge_deep_and_rare_datatypes(mpi):
    run(mpi, 1, "corners")


def test_every_operation_agrees_with_a_scalar_loop(mpi):
    run(mpi, 1, "local_reductions")


@pytest.mark.parametrize("ranks", [1, 2, 3, 7])
def test_every_reduction_is_a_left_fold_in_rank_order(mpi, ranks):
    run(mpi, ranks, "reductions")


def test_bad_input_names_the_argument(mpi):
    run(mpi, 1, "mistakes")
