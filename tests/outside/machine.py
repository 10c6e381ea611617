"""What the machine has to spare."""

import re
from pathlib import Path


def free_gigabytes() -> float:
    (kilobytes,) = re.findall(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())
    return int(kilobytes) * 1024 / 1e9
