"""The four environment variables of the standard, under both of their names."""

import re

import pytest

NAMES = ["SYMMETRIC_SIZE", "VERSION", "INFO", "DEBUG"]
SIZES = {
    "4096": 4096,
    "3k": 3 << 10,
    "3K": 3 << 10,
    "5m": 5 << 20,
    "5M": 5 << 20,
    "1g": 1 << 30,
    "1G": 1 << 30,
    "0.0009765625t": 1 << 30,
    "0.0009765625T": 1 << 30,
    ".5m": 1 << 19,
    "1.5G": 3 << 29,
    "3.1M": 3_250_586,
    "100.2": 101,
    "20kk": 20 << 10,
    "64MB": 64 << 20,
    "64 MiB": 64 << 20,
    " 2m\n": 2 << 20,
    "1e6": 1_000_000,
}

either_prefix = pytest.mark.parametrize("prefix", ["SHMEM_", "SMA_"])
any_value = pytest.mark.parametrize("value", ["1", "0", ""])


def test_nothing_is_said_unless_asked_for(rushmem, heap):
    job = rushmem.succeed(3, heap, "too_much")
    assert job.stdout + job.stderr == ""


@either_prefix
@any_value
def test_the_version_is_printed_once(rushmem, hello, prefix, value):
    version = rushmem.run(rushmem.tool("rushmem"), "--version").stdout.strip()
    assert rushmem.succeed(3, hello, env={f"{prefix}VERSION": value}).stderr == f"{version}, OpenSHMEM 1.6\n"


@either_prefix
@any_value
def test_info_lists_each_setting_once_with_its_value(rushmem, hello, prefix, value):
    said = rushmem.succeed(3, hello, env={f"{prefix}INFO": value, f"{prefix}SYMMETRIC_SIZE": "7m"}).stderr
    listed = re.findall(r"^SHMEM_(\w+) \((.*?)\): .+$", said, re.MULTILINE)
    assert listed == list(zip(NAMES, ['"7m"', "unset", f'"{value}"', "unset"], strict=True))


@either_prefix
@any_value
def test_debug_describes_each_pe_and_explains_a_null_block(rushmem, heap, prefix, value):
    said = rushmem.succeed(3, heap, "too_much", env={f"{prefix}DEBUG": value}).stderr
    for pattern in (r"process \d+; a heap of", "an allocation returns NULL: .*SHMEM_SYMMETRIC_SIZE"):
        assert sorted(re.findall(rf"^rushmem: PE (\d): {pattern}", said, re.MULTILINE)) == ["0", "1", "2"]


@either_prefix
@pytest.mark.parametrize("text", SIZES)
def test_sizes_are_read_as_people_type_them(rushmem, heap, prefix, text):
    assert rushmem.succeed(2, heap, "has_size", SIZES[text], env={f"{prefix}SYMMETRIC_SIZE": text}).stderr == ""


@pytest.mark.parametrize("old", ["1m", "3m", "nonsense"])
def test_the_old_name_loses(rushmem, heap, old):
    settings = {"SHMEM_SYMMETRIC_SIZE": "2m", "SMA_SYMMETRIC_SIZE": old}
    assert rushmem.succeed(2, heap, "has_size", 2 << 20, env=settings).stderr == ""


def test_a_blank_size_means_the_default(rushmem, hello):
    assert rushmem.succeed(2, hello, env={"SHMEM_SYMMETRIC_SIZE": ""}).stderr == ""


def test_a_program_that_needs_no_heap_runs_with_a_size_of_zero(rushmem, heap):
    assert rushmem.succeed(2, heap, "too_much", env={"SHMEM_SYMMETRIC_SIZE": "0"}).stderr == ""
