"""Debian's ready-built ScaLAPACK passes its Fortran test programs, and has the residuals that it has on MPICH."""

import re
import shutil

import fetch
import pytest
from libraries import Mpich

pytestmark = pytest.mark.outside

DRIVERS = ["brd", "dblu", "dtlu", "gblu", "gsep", "hrd", "inv", "llt", "ls", "lu", "nep", "pbllt", "ptllt", "qr", "sep"]
# These report the residuals of a test that fails.
COMPARED = ["xdlu", "xzllt", "xstrd", "xcls"]


def first_in_ci(first, *others):
    return [first, *(pytest.param(other, marks=pytest.mark.slow) for other in others)]


@pytest.fixture
def run(tmp_path):
    """Runs one of the programs, in a folder that has their input files."""
    root = fetch.scalapack()
    (libraries,) = root.glob("lib/*-linux-*")
    for file in (root / "share/scalapack").rglob("*.dat"):
        shutil.copy(file, tmp_path)
    env = {"LD_LIBRARY_PATH": f"{libraries}:{libraries}/blas:{libraries}/lapack"}
    programs = libraries / "scalapack/mpich-tests"
    return lambda library, ranks, name: library.succeed(ranks, programs / name, cwd=tmp_path, env=env).stdout


def set_input(folder, label, values):
    """Changes a line of each input file, on which the values come before the label."""
    for file in folder.glob("*.dat"):
        file.write_text(re.sub(rf"^[\d.'T \t]+(?={label})", f"{values} ", file.read_text(), flags=re.M))


@pytest.mark.parametrize("precision", first_in_ci(*"dscz"))
@pytest.mark.parametrize("driver", DRIVERS)
def test_a_driver_passes_its_own_checks(ours, run, precision, driver):
    output = run(ours, 4, f"x{precision}{driver}")
    counts = {verdict: int(count) for count, verdict in re.findall(r"(\d+) tests completed and (\w+)", output)}
    assert counts["passed"] > 0 and counts["failed"] == 0, output


@pytest.mark.parametrize("name", first_in_ci(*COMPARED))
def test_residuals_are_those_on_mpich(ours, run, tmp_path, name):
    # With such a threshold, nearly all fail.
    for label, values in {"values of P": "1 2 1 2", "values of Q": "2 1 1 1", "threshold": "1e-30"}.items():
        set_input(tmp_path, label, values)

    def residuals(library):
        return re.findall(r"^.*(?:\|\||test\().* \d\.\d{5}.*", run(library, 2, name), re.M)

    reference = residuals(Mpich(fetch.solvers()))
    assert len(set(reference)) > 20
    assert residuals(ours) == reference


@pytest.mark.parametrize("name", first_in_ci("xFbtest", "xCbtest"))
def test_the_communication_layer_passes_its_own_checks(ours, run, tmp_path, name):
    # The auxiliary tests end by aborting the job.
    set_input(tmp_path, "Run AUX", "'F'")
    output = run(ours, 4, f"BLACS/{name}")
    assert "NO FAILURES" in output, output
