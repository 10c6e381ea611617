"""Builds the programs of MPICH's suite with any mpicc, in place of the suite's configure script and makefiles."""

import re
import subprocess
import tempfile
from pathlib import Path

import fetch

# What the suite's configure script would find on Linux.
FEATURES = """STDARG_H STDINT_H STDLIB_H STRING_H UNISTD_H PTHREAD_H SYS_TIME_H SYS_RESOURCE_H STRDUP USLEEP GETRUSAGE
    LONG_DOUBLE LONG_LONG _BOOL FLOAT__COMPLEX DOUBLE__COMPLEX LONG_DOUBLE__COMPLEX H_ADDR_LIST MPI_INTEGER16
    PTHREAD_BARRIER_INIT"""
SETTINGS = {
    **{f"HAVE_{feature}": "1" for feature in FEATURES.split()},
    "USE_LONG_DOUBLE_COMPLEX": "1",
    "MPIO_USES_MPI_REQUEST": "1",
    "POINTERINT_t": "long",
    "THREAD_PACKAGE_NAME": "THREAD_PACKAGE_POSIX",
    # MPI 4.1 took these up under other names.
    **{f"MPIX_Delete_error_{part}": f"MPI_Remove_error_{part}" for part in ("class", "code", "string")},
}
# The suite's own switches for optional chapters, each with a function that shows whether a library has it.
CHAPTERS = {"HAVE_MPI_WIN_CREATE": "MPI_Win_create", "HAVE_MPI_IO": "MPI_File_open", "HAVE_MPI_SPAWN": "MPI_Comm_spawn"}
UTILITIES = ["util/mtest.c", "util/mtest_common.c", "util/dtypes.c", "dtpools/src/*.c"]


class BuildError(Exception):
    """Holds what the compiler said."""


class Builder:
    def __init__(self, suite: Path, mpicc: Path) -> None:
        self.suite, self.mpicc = suite, mpicc
        header = fetch.header_of(mpicc)
        self.settings = SETTINGS | {switch: "1" for switch, function in CHAPTERS.items() if f" {function}(" in header}
        self.folder = fetch.built(
            f"mpich-{fetch.MPICH_RELEASE}", mpicc, self.build_utilities, Path(__file__).read_text()
        )

    def compile(self, folder: Path, *arguments: str | Path) -> None:
        includes = [
            f"-I{path}" for path in (folder / "include", self.suite / "include", self.suite / "dtpools/include")
        ]
        command: list[str | Path] = [self.mpicc, "-g1", "-pthread", *includes, *arguments]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode:
            causes = [line for line in done.stderr.splitlines() if re.search("error|undefined", line)]
            raise BuildError("\n".join(causes) or done.stderr)

    def build_utilities(self, folder: Path) -> None:
        (folder / "include").mkdir()
        text = "".join(f"#define {name} {value}\n" for name, value in self.settings.items())
        (folder / "include/mpitestconf.h").write_text(text)
        (folder / "dtpoolsconf.h").write_text(text)
        # With a section for each function, a test needs of MPI only what its own part of the utilities calls.
        flags = ["-c", "-O2", "-ffunction-sections", "-Wno-error=implicit-function-declaration"]
        self.compile(folder, *flags, *(file for pattern in UTILITIES for file in self.suite.glob(pattern)))
        subprocess.run(["ar", "rcs", "utilities.a", *folder.glob("*.o")], cwd=folder, check=True)
        self.compile(folder, *flags, self.suite / "util/mtest_single.c")
        self.compile(folder, *flags, "-DMTEST_USE_THREAD", self.suite / "util/mtest_thread.c")

    def build(self, name: str) -> Path:
        """The program `folder/name`, from the sources and flags that its Makefile.am gives."""
        program, sources = self.folder / name, (self.suite / name).parent
        if program.exists():
            return program
        makefile = (sources / "Makefile.am").read_text().replace("\\\n", " ")

        def variable(suffix: str) -> list[str]:
            found = re.search(rf"^{re.sub(r'[^A-Za-z0-9]', '_', program.name)}_{suffix}\s*=(.*)", makefile, re.M)
            return [word for word in found[1].split() if "$" not in word] if found else []

        files = [sources / file for file in variable("SOURCES") or [f"{program.name}.c"]]
        threads = ["-DMTEST_USE_THREAD", "mtest_thread.o"] if "Makefile_threads" in makefile else ["mtest_single.o"]
        flags = ["-Werror=implicit-function-declaration", "-Wl,--gc-sections", *variable("CPPFLAGS"), *threads]
        program.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=program.parent) as scratch:
            self.compile(self.folder, *flags, *files, "utilities.a", "-lm", "-o", Path(scratch, "program"))
            Path(scratch, "program").rename(program)
        return program
