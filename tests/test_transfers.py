"""Transfers long enough that the PE at the other end helps with them."""


def test_a_shared_transfer_moves_exactly_its_bytes(rushmem):
    rushmem.succeed(2, rushmem.build("programs/long_transfers.c", "-O2", "-pthread"))
