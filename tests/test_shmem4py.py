"""shmem4py, an independent client, builds unchanged against rushmem and passes its own tests."""

import os
import re
import subprocess
import sys
import tarfile

import pytest

RELEASE = "shmem4py==1.0.0"
TESTS_IN_RELEASE = 110


@pytest.fixture(scope="module")
def shmem4py(rushmem, tmp_path_factory):
    """A Python that has shmem4py built with our oshcc, and the folder of shmem4py's tests."""
    folder = tmp_path_factory.mktemp("shmem4py")
    python = folder / "venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    # Optimising the generated bindings would take most of the time and test nothing of ours.
    environment = os.environ | {"OSHCC": str(rushmem.tool("oshcc")), "CFLAGS": "-O0 -g0"}
    environment.pop("OSHLD", None)

    def pip(*arguments):
        subprocess.run([python, "-m", "pip", "--quiet", *arguments], check=True, env=environment, cwd=folder)

    # This release asks NumPy for copies in a way that NumPy 2 refuses.
    pip("install", "numpy<2", "cffi")
    pip("download", "--no-deps", "--no-binary", "shmem4py", RELEASE)
    [archive] = folder.glob("shmem4py-*.tar.gz")
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    source = folder / archive.name.removesuffix(".tar.gz")
    # pip never takes a cached wheel for a folder, so this compiles.
    pip("install", "--no-deps", source)
    return python, source / "test"


def test_shmem4py_is_linked_with_rushmem(rushmem, shmem4py):
    python, _ = shmem4py
    job = rushmem.succeed(1, python, "-c", "from shmem4py import shmem; print(shmem.info_get_name())")
    assert "rushmem" in job.stdout


@pytest.mark.parametrize("pes", [1, 2, 3])
def test_its_own_suite_passes(rushmem, shmem4py, pes, tmp_path):
    python, tests = shmem4py
    # Each PE reports to its own file, since unittest's output would interleave.
    script = 'exec "$0" -m unittest discover -s "$1" 2> "$2/report-$$"'
    job = rushmem.launch(pes, "sh", "-c", script, python, tests, tmp_path)
    reports = [path.read_text() for path in tmp_path.glob("report-*")]
    assert job.returncode == 0, job.stdout + job.stderr + "".join(reports)
    assert len(reports) == pes
    for report in reports:
        assert re.search(rf"^Ran {TESTS_IN_RELEASE} tests in .*\n\nOK$", report, re.MULTILINE), report
