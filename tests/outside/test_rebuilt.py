"""Projects that are built from source with our mpicc pass their own checks: HPC Challenge, and the Rust crate `mpi`."""

import os
import re
import shutil
import subprocess

import fetch
import pytest

pytestmark = [pytest.mark.outside, pytest.mark.slow]

HPCC_SETTINGS = """
ARCH = $(arch)
CD = cd
MKDIR = mkdir -p
RM = rm -f
HPLlib = ../../$(arch)/libhpl.a
HPL_LIBS = $(HPLlib) {blas} -lm
CC = {mpicc}
CCNOOPT = -I../../../include -DHPL_CALL_CBLAS -w
CCFLAGS = $(CCNOOPT) -O1
LINKER = $(CC)
ARCHIVER = ar
ARFLAGS = r
RANLIB = ranlib
"""
RSMPI_EXAMPLES = 58


@pytest.mark.parametrize(("rows", "columns"), [(1, 2), (2, 2), (3, 1)])
def test_hpc_challenge_passes_its_own_checks(ours, tmp_path, rows, columns):
    mpicc, (blas,) = ours.prefix / "bin/mpicc", fetch.scalapack().glob("lib/*/blas/libblas.so.3")

    def fill(folder):
        shutil.copytree(fetch.hpcc(), folder, dirs_exist_ok=True)
        (folder / "hpl/Make.here").write_text(HPCC_SETTINGS.format(mpicc=mpicc, blas=blas))
        fetch.call("make", f"-j{len(os.sched_getaffinity(0))}", "arch=here", cwd=folder)

    folder = fetch.built(f"hpcc-{fetch.HPCC_RELEASE}", mpicc, fill, HPCC_SETTINGS)
    text = (folder / "_hpccinf.txt").read_text()
    for label, value in {"Ps": rows, "Qs": columns}.items():
        text = re.sub(rf"^\d+(?= +{label}$)", str(value), text, flags=re.M)
    (tmp_path / "hpccinf.txt").write_text(text)
    ours.succeed(rows * columns, folder / "hpcc", cwd=tmp_path, env={"LD_LIBRARY_PATH": str(blas.parent)})
    output = (tmp_path / "hpccoutf.txt").read_text()
    summary = dict(re.findall(r"^(\w+)=(.*)", output, re.M))
    assert (summary["Success"], summary["CommWorldProcs"]) == ("1", str(rows * columns)), output
    assert [summary[f"MPIRandomAccess{kind}_Errors"] for kind in ("", "_LCG")] == ["0", "0"]
    assert 0 < float(summary["MPIFFT_maxErr"]) < 1e-13
    # For the transpose and for Linpack.
    assert re.findall(r"(\d+) tests completed and failed", output) == ["0", "0"]
    assert "FAILED" not in output


@pytest.mark.parametrize("ranks", [2, 4, 7])
def test_the_examples_of_the_rust_crate_run(ours, tmp_path, ranks):
    mpicc = ours.prefix / "bin/mpicc"

    def fill(folder):
        # The library has none of a compiler's own headers.
        headers = subprocess.check_output(["cc", "-print-file-name=include"], text=True).strip()
        settings = [f"MPICC={mpicc}", f"LIBCLANG_PATH={fetch.libclang()}", f"BINDGEN_EXTRA_CLANG_ARGS=-I{headers}"]
        build = ["cargo", "build", "--locked", "--examples", "--all-features", "--config=profile.dev.debug=0"]
        fetch.call("env", *settings, *build, f"--target-dir={folder.parent}/target", cwd=fetch.rsmpi())
        for source in fetch.rsmpi().glob("examples/*.rs"):
            shutil.move(folder.parent / "target/debug/examples" / source.stem, folder)

    examples = sorted(fetch.built(f"rsmpi-{fetch.RSMPI_RELEASE}", mpicc, fill).iterdir())
    assert len(examples) == RSMPI_EXAMPLES
    for example in examples:
        ours.succeed(ranks, example, cwd=tmp_path)
