"""Every routine of OpenSHMEM 1.6 gives the result that the standard requires, under each of its names."""

import re
from pathlib import Path

import pytest
from conformance.interface import preprocess, prototypes, routines_called

TESTS = Path(__file__).resolve().parent
# The chapters that have generic forms, and then the rest.
GENERIC = ["rma", "atomics", "signals", "waiting", "collectives", "reductions", "active_sets", "deprecated"]
CHAPTERS = ["setup", "memory", "teams", "contexts", "ordering", "threads", *GENERIC]
# Teams of more than eight members use another barrier.
COLLECTIVE = ["collectives", "reductions", "active_sets", "threads"]
PES = [1, 2, 3, 7]

COMMON_FLAGS = ("-O0", "-pedantic", "-pthread")
C11_FLAGS = ("-std=c11", "-DGENERIC", *COMMON_FLAGS)


def typed(rushmem, chapter):
    # C99 has no generics, so shmem_sync and shmem_wait_until are the functions.
    return rushmem.build(f"conformance/{chapter}.c", "-std=c99", *COMMON_FLAGS)


def c11(rushmem, chapter):
    return rushmem.build(f"conformance/{chapter}.c", *C11_FLAGS)


def cxx(rushmem, chapter):
    return rushmem.build("conformance/as_cxx.cpp", "-std=c++11", "-DGENERIC", f'-DCHAPTER="{chapter}.c"', *COMMON_FLAGS)


def assert_passes(rushmem, program, pes):
    assert rushmem.succeed(pes, program, pes).stdout == "passed\n" * pes


@pytest.mark.parametrize(
    ("chapter", "pes"),
    [(chapter, pes) for chapter in CHAPTERS for pes in PES + ([12] if chapter in COLLECTIVE else [])],
)
def test_typed_routines_conform(rushmem, chapter, pes):
    assert_passes(rushmem, typed(rushmem, chapter), pes)


@pytest.mark.parametrize("build", [c11, cxx])
@pytest.mark.parametrize("chapter", GENERIC)
def test_generic_names_pick_the_right_routines(rushmem, chapter, build):
    assert_passes(rushmem, build(rushmem, chapter), 3)


@pytest.mark.parametrize("status", [0, 42])
@pytest.mark.parametrize("pes", PES)
def test_global_exit_flushes_output_and_ends_every_pe(rushmem, pes, status):
    job = rushmem.launch(pes, typed(rushmem, "global_exit"), status)
    assert (job.returncode, job.stdout.strip()) == (status, "leaving"), job.stderr


def test_the_chapters_call_every_routine(rushmem):
    called = set().union(*(routines_called(typed(rushmem, chapter)) for chapter in [*CHAPTERS, "global_exit"]))
    assert "shmem_init" in called
    assert called == set(prototypes(rushmem, "shmem.h"))


def test_the_chapters_use_every_generic_macro(rushmem):
    def generics(definitions):
        return set(re.findall(r"^#define (shmem_\w+)\(", definitions, re.MULTILINE))

    used = set()
    for chapter in GENERIC:
        # -dU lists the macros that were expanded.
        source = TESTS / f"conformance/{chapter}.c"
        job = rushmem.run(rushmem.tool("oshcc"), "-E", "-dU", f"-I{TESTS}", *C11_FLAGS, source, check=True)
        used |= generics(job.stdout)
    assert "shmem_put" in used
    assert used == generics(preprocess(rushmem, "shmem.h", "-std=c11", "-dM"))
