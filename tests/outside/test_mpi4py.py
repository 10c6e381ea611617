"""mpi4py passes its own tests: the stock wheel, which is built for MPICH, and a build for the standard ABI."""

import json
import re
import shutil
import sys

import fetch
import pytest
from libraries import Mpich

pytestmark = pytest.mark.outside
slow = pytest.mark.slow

TESTS_IN_RELEASE = 2127
# The reasons for which tests are skipped on MPICH too: packages that are not installed, and the number of ranks.
ABSENT = {"cupy", "numba", "dill"}
ALONE = {"comm.size==1", "mpi-world-size<2"}
TOGETHER = {"comm.size==1", "mpi-world-size>1"}
# Fault tolerance is not in the standard.
FAULT_TOLERANCE = {"mpi-comm_revoke"}


@pytest.fixture
def package(request, ours):
    """The folder that holds mpi4py."""
    if request.param == "wheel":
        return fetch.mpi4py_wheel()
    mpicc = ours.prefix / "bin/mpicc_abi"

    def fill(folder):
        source = shutil.copytree(fetch.mpi4py_source(), folder.parent / "source")
        (source / "pins").write_text("cython==3.1.6")
        # Optimising the generated bindings would take most of the time and test nothing of ours.
        settings = [f"MPI4PY_BUILD_MPICC={mpicc}", "CFLAGS=-O0 -g0", f"PIP_CONSTRAINT={source}/pins"]
        fetch.call("env", *settings, sys.executable, "-m", "pip", "install", "--target=.", source, cwd=folder)

    return fetch.built(f"mpi4py-{fetch.MPI4PY_RELEASE}", mpicc, fill)


def python(library, ranks, package, folder, *arguments):
    """Runs Python, and gives what each rank wrote to its standard error."""
    env = {"PYTHONPATH": f"{package}:{fetch.mpi4py_extras()}", "TMPDIR": str(folder)}
    reports = folder / "reports"
    reports.mkdir()
    try:
        script = 'exec "$@" 2> "$0/$$"'
        library.succeed(ranks, "sh", "-c", script, reports, sys.executable, *arguments, cwd=folder, env=env)
    finally:
        texts = [file.read_text() for file in reports.iterdir()]
        print(*(re.sub(r"^.* \.\.\. (ok|skipped .*)\n", "", text, flags=re.M) for text in texts))
    return texts


def skips(reports):
    """The reason for each test that any rank skipped."""
    return dict(re.findall(r"\((test_[\w.]+)\).* \.\.\. skipped '(.*)'", "".join(reports)))


def own_suite(library, ranks, package, folder, *options):
    main = fetch.mpi4py_source() / "test/main.py"
    return python(library, ranks, package, folder, main, "--no-builddir", "-v", *options)


def skips_on_mpich():
    """Those on one rank."""

    def fill(folder):
        # MPICH fails this test.
        reports = own_suite(Mpich(fetch.mpich()), 1, fetch.mpi4py_wheel(), folder.parent, "-x", "testGetFortranInfo")
        (folder / "skips").write_text(json.dumps(skips(reports)))

    folder = fetch.cached(f"mpi4py-{fetch.MPI4PY_RELEASE}-on-{fetch.mpich().name}", fill)
    return json.loads((folder / "skips").read_text())


@pytest.mark.parametrize(
    ("package", "ranks"),
    [("wheel", 2), *(pytest.param("wheel", ranks, marks=slow) for ranks in (1, 3))]
    + [pytest.param("source", ranks, marks=slow) for ranks in (1, 2, 3)],
    indirect=["package"],
)
def test_its_whole_suite_passes(ours, package, ranks, tmp_path):
    reports = own_suite(ours, ranks, package, tmp_path)
    assert len(reports) == ranks
    for report in reports:
        assert re.search(rf"^Ran {TESTS_IN_RELEASE} tests in .*\n\nOK \(skipped=\d+\)$", report, re.M)
    assert set(skips(reports).values()) == ABSENT | FAULT_TOLERANCE | (ALONE if ranks == 1 else TOGETHER)
    if ranks == 1:
        assert skips(reports) == skips_on_mpich()


@pytest.mark.parametrize("package", ["wheel", pytest.param("source", marks=slow)], indirect=True)
def test_it_is_told_our_own_name(ours, package, tmp_path):
    """Its tests make allowances for the libraries that they know."""
    script = (
        "from mpi4py import MPI; import sys; print(MPI.get_vendor()[0], MPI.Get_library_version(), file=sys.stderr)"
    )
    (report,) = python(ours, 1, package, tmp_path, "-c", script)
    assert report.startswith("unknown rushmem ")


@pytest.mark.parametrize("package", ["wheel", pytest.param("source", marks=slow)], indirect=True)
@pytest.mark.parametrize(
    ("ranks", "workers", "tests"),
    [
        (1, "spawned", 121),
        (3, "shared", 117),
        pytest.param(3, "spawned", 54, marks=slow),
        pytest.param(1, "shared", 113, marks=slow),
    ],
)
def test_the_tests_of_its_futures_pass(ours, package, ranks, workers, tests, tmp_path):
    pool = ["-m", "mpi4py.futures"] if workers == "shared" else []
    reports = python(
        ours, ranks, package, tmp_path, *pool, fetch.mpi4py_source() / "demo/futures/test_futures.py", "-v"
    )
    # With a shared pool, only the first rank runs them.
    outcomes = re.findall(r"^Ran (\d+) tests in .*\n\n(.*)", "".join(reports), re.M)
    assert outcomes == [(str(tests), "OK")] * (1 if pool else ranks)
