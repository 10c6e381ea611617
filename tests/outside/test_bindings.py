"""MPICH's own libraries for Fortran and C++ load and work over our C library."""

from dataclasses import dataclass
from pathlib import Path

import fetch
import pytest

pytestmark = pytest.mark.outside

SOURCES = Path(__file__).parent / "bindings"


@dataclass
class Bindings:
    """One packager's MPICH."""

    include: Path
    lib: Path
    # The C library's name. The others add `fort` and `cxx`.
    name: str
    # A module file suits only some releases of the compiler.
    gfortran: Path | str


@pytest.fixture(params=["debian", "conda-forge"])
def bindings(request):
    if request.param == "conda-forge":
        prefix = fetch.conda("mpich-bindings", "mpich=5.0.2", "gfortran=15")
        return Bindings(prefix / "include", prefix / "lib", "mpi", prefix / "bin/gfortran")
    root = fetch.cached("mpich-debs", lambda folder: fetch.unpack_debs(folder, "libmpich12", "libmpich-dev"))
    (include,) = root.glob("usr/include/*/mpich")
    return Bindings(include, root / "usr/lib" / include.parent.name, "mpich", "gfortran")


def build_and_run(rushmem, bindings, folder, language, *command):
    ours = rushmem.prefix / f"lib/lib{bindings.name}.so.12"
    theirs = bindings.lib / f"lib{bindings.name}{language}.so.12"
    # It is the run that checks the binding library's imports, by binding them all.
    libraries = ["-Wl,--no-as-needed,--allow-shlib-undefined", ours, theirs]
    fetch.call(*command, f"-I{bindings.include}", *libraries, "-o", "program", cwd=folder)
    environment = {"LD_BIND_NOW": "1", "LD_LIBRARY_PATH": f"{ours.parent}:{bindings.lib}"}
    if bindings.name == "mpi":
        # Conda's compiler gives a program an RPATH.
        environment["LD_PRELOAD"] = str(ours)
    options = [word for setting in environment.items() for word in ("-x", "=".join(setting))]
    for ranks in (1, 3):
        job = rushmem.succeed(ranks, *options, folder / "program", cwd=folder)
        assert job.stdout.startswith("rushmem ")


@pytest.mark.parametrize("interface", ["HEADER", "MODULE", "F08"])
def test_fortran_callbacks_attributes_and_sentinels_work(rushmem, bindings, tmp_path, interface):
    fetch.call(rushmem.tool("mpicc"), "-c", f"-I{SOURCES.parents[1]}", SOURCES / "other_side.c", cwd=tmp_path)
    flags = [f"-D{interface}", "-fallow-argument-mismatch", "-w"]
    build_and_run(
        rushmem, bindings, tmp_path, "fort", bindings.gfortran, *flags, SOURCES / "program.F90", "other_side.o"
    )


def test_cxx_callbacks_and_exceptions_work(rushmem, bindings, tmp_path):
    flags = [f"-I{SOURCES.parents[1]}", "-idirafter", str(rushmem.prefix / "include")]
    build_and_run(rushmem, bindings, tmp_path, "cxx", "c++", *flags, SOURCES / "program.cpp")
