"""Fixtures that build and run programs against an installed rushmem, as a user would."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from libraries import Library

TESTS = Path(__file__).resolve().parent
# Only a hang should reach this, however slow the machine.
PATIENCE_S = 300
# Settings that would change what a test sees.
SETTINGS = ("SHMEM_", "SMA_", "RUSHMEM_", "MPICH_", "OMPI_", "MPIEXEC_")
# The compiler wrappers for C and for C++.
WRAPPERS = {"shmem": ("oshcc", "oshc++"), "mpich": ("mpicc", "mpicxx"), "standard": ("mpicc_abi", "mpicxx_abi")}


class Installation:
    def __init__(self, prefix, folder):
        self.prefix, self.folder, self.built = prefix, folder, {}

    def tool(self, name):
        # CI installs one, so nothing is skipped there.
        if name in [cxx for _, cxx in WRAPPERS.values()] and not shutil.which("c++"):
            pytest.skip("there is no C++ compiler")
        return self.prefix / "bin" / name

    def build(self, source, *flags, interface="shmem"):
        """Compiles a file below tests/ with warnings as errors, once for each set of flags."""
        source = TESTS / source
        if (source, flags, interface) not in self.built:
            program = self.folder / f"{source.stem}-{len(self.built)}"
            compiler = self.tool(WRAPPERS[interface][source.suffix == ".cpp"])
            command = [compiler, "-Wall", "-Wextra", "-Werror", f"-I{TESTS}", source, "-o", program, *flags]
            subprocess.run(command, check=True)
            self.built[source, flags, interface] = program
        return self.built[source, flags, interface]

    def run(self, *command, env=None, **options):
        """Runs a command with no settings but `env`, and captures its output."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(SETTINGS)}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        environment = inherited | (env or {})
        return subprocess.run(
            list(map(str, command)), env=environment, capture_output=True, text=True, timeout=PATIENCE_S, **options
        )

    def launch(self, pes, *command, **options):
        return self.run(self.tool("oshrun"), "-n", pes, *command, **options)

    def succeed(self, pes, *command, **options):
        job = self.launch(pes, *command, **options)
        assert job.returncode == 0, job.stdout + job.stderr
        return job


class Mpi:
    """MPI programs for one ABI: `mpi.succeed(3, mpi.build("groups.c"), "argument")`."""

    def __init__(self, rushmem, abi):
        self.rushmem, self.abi = rushmem, abi
        self.launch, self.succeed = rushmem.launch, rushmem.succeed

    def build(self, source, *flags):
        """Compiles a file below tests/mpi/."""
        return self.rushmem.build(Path("mpi", source), *flags, interface=self.abi)


@pytest.fixture(scope="session")
def rushmem(tmp_path_factory):
    """The installation that `make stage` made, or the one in $RUSHMEM_PREFIX."""
    prefix = Path(os.environ.get("RUSHMEM_PREFIX", TESTS.parent / "target/stage"))
    return Installation(prefix.resolve(), tmp_path_factory.mktemp("programs"))


@pytest.fixture(scope="session")
def ours(rushmem):
    """The same, for other projects' programs, which could load another MPI."""
    return Library(rushmem.prefix)


@pytest.fixture(params=["mpich", "standard"])
def abi(request):
    """Runs a test once for each of MPI's binary interfaces."""
    return request.param


@pytest.fixture
def mpi(rushmem, abi):
    return Mpi(rushmem, abi)


@pytest.fixture
def hello(rushmem):
    return rushmem.build("programs/hello.c")


@pytest.fixture
def heap(rushmem):
    return rushmem.build("programs/heap.c")
