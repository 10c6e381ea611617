"""Reads which routines a header declares and which a binary defines or needs."""

import re
import subprocess

ROUTINE = re.compile(r"p?(shmem_\w+|shmalloc|shmemalign|shrealloc|shfree|start_pes|_my_pe|_num_pes)")


def preprocess(rushmem, header, *flags):
    job = rushmem.run(rushmem.tool("oshcc"), "-E", "-P", *flags, "-x", "c", "-", input=f"#include <{header}>\n")
    assert job.returncode == 0, job.stderr
    return job.stdout


def prototypes(rushmem, header):
    """Each function's name, and its declaration without the name. C99 leaves the generics out."""
    text = preprocess(rushmem, header, "-std=c99")
    declarations = re.findall(r"^__extension__ extern (.*?)\b(?!__)(\w+)(\(.*);$", text, re.MULTILINE)
    return {name: before + after for before, name, after in declarations}


def symbols(binary, *flags):
    listing = subprocess.run(["nm", *flags, binary], check=True, capture_output=True, text=True).stdout
    return {line.split()[-1].partition("@")[0] for line in listing.splitlines()}


def routines_called(program):
    return set(filter(ROUTINE.fullmatch, symbols(program, "--undefined-only")))
