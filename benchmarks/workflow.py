"""Time a linear circuit of 30 parts from its netlist to the report, with the default faults and models."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import machine

ANALOGDX = Path(sys.executable).with_name("analogdx")

if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        netlist, started = Path(__file__).with_name("thirty_parts.cir").absolute(), time.perf_counter()
        subprocess.run([ANALOGDX, "init", netlist, "-o", "filter.yaml"], cwd=folder, check=True)
        subprocess.run([ANALOGDX, "run", "filter.yaml"], cwd=folder, check=True)
        print(f"netlist to report: {time.perf_counter() - started:.0f} s")
