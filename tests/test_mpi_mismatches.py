"""Collectives in which ranks disagree on a length."""

import pytest


@pytest.mark.parametrize("ranks", [2, 4, 7])
def test_unequal_lengths_and_aliased_buffers_are_errors(mpi, ranks):
    mpi.succeed(ranks, mpi.build("mismatches.c"))
