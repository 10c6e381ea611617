"""Runs a program on one MPI library or another, and makes sure that this is the one that it loaded."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import fetch

# Only a hang should reach this, however slow the machine.
PATIENCE_S = 1200
SETTINGS = ("RUSHMEM_", "MPICH_", "MPIR_", "MPI4PY_", "LD_")
# Numerical libraries would start a thread for each CPU in each rank.
COMMON = {"MPIEXEC_TIMEOUT": str(PATIENCE_S), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Library:
    """An installed rushmem, whose launcher needs no help to make a program load it."""

    prefix: Path

    def launcher(self, ranks: int, scratch: Path, environment: dict[str, str]) -> list[str | Path]:
        return [self.prefix / "bin/mpiexec"]

    def succeed(
        self, ranks: int, *command: object, cwd: Path, env: dict[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        with tempfile.TemporaryDirectory() as scratch:
            # The loader reports to a file for each process.
            tracing = {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": f"{scratch}/loaded"}
            environment = {name: value for name, value in os.environ.items() if not name.startswith(SETTINGS)}
            environment |= COMMON | tracing | (env or {})
            words = list(map(str, [*self.launcher(ranks, Path(scratch), environment), "-n", ranks, *command]))
            job = subprocess.run(
                words, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
            )
            assert job.returncode == 0, f"{' '.join(words)} failed in {cwd}\n{job.stdout[-4000:]}{job.stderr[-4000:]}"
            loaded = list(filter(None, map(folders_of_mpi, Path(scratch).glob("loaded.*"))))
        assert len(loaded) >= ranks and set.union(*loaded) == {(self.prefix / "lib").resolve()}, loaded
        return job


class Mpich(Library):
    """An installed MPICH. Its ranks never stop spinning, so there should be no more of them than CPUs."""

    def launcher(self, ranks: int, scratch: Path, environment: dict[str, str]) -> list[str | Path]:
        # Debian's programs know it by this name.
        (scratch / "libmpich.so.12").symlink_to(self.prefix / "lib/libmpi.so.12")
        folders = [environment.get("LD_LIBRARY_PATH"), str(scratch), str(self.prefix / "lib")]
        environment |= {"LD_LIBRARY_PATH": ":".join(filter(None, folders)), "UCX_TLS": "posix,cma,self"}
        # Two ranks on one CPU would take a time slice for each message. But a job that is bound cannot spawn.
        return [self.prefix / "bin/mpiexec", "-hosts", "localhost", *(["-bind-to", "core"] if ranks > 1 else [])]


def folders_of_mpi(report: Path) -> set[Path]:
    paths = re.findall(r"calling init: (.*/lib(?:mpi|mpich|mpi_abi|rushmem)\.so.*)", report.read_text())
    return {Path(path).resolve().parent for path in paths}


def build_with_solvers(source: Path, folder: Path, *libraries: str) -> Path:
    """Builds a program on conda-forge's libraries and MPICH's header, with nothing of ours."""
    solvers, program = fetch.solvers(), folder / source.stem
    # The program names MPI itself and in a way that the library path outranks, which the solvers' own paths do not.
    linking = [f"-L{solvers}/lib", "-Wl,--no-as-needed", "-lmpi", f"-Wl,--enable-new-dtags,-rpath,{solvers}/lib"]
    fetch.call("cc", "-O2", f"-I{solvers}/include", source, "-o", program, *linking, *libraries, cwd=folder)
    return program
