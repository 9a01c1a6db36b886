"""Time and peak memory of each command, its Python function and each workflow rule, at one size and at ten times that.

The circuits are RLC ladders under a square wave, as `init` describes them: 2 sections give 25 classes, of 100 runs
each, and 7 sections give 85 classes, of 295. Give 1 or 10 to run only that size.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import machine

COMMAND = str(Path(sys.executable).with_name("analogdx"))
SIZES = {1: (2, 100), 10: (7, 295)}
KEPT_MODELS = ("h_delm", "elm", "pca_qda")
DROPPED = "h_selm h_delm_paper h_selm_paper ml_elm derived_elm sqpso_derived_elm svm pso_elm pso_gmkl_svm sca_svm dbn"
STUDY = {"budget": 30, "evaluation": {"splits": 2, "evaluations": 10}, "models": dict.fromkeys(DROPPED.split())}
# Each call is timed after its imports, which is what a program pays from its second call on.
CALLS = {
    "init": "init('ladder.cir', 'other.yaml')",
    "check": "list(check('ladder.yaml'))",
    "simulate": "simulate('ladder.yaml', 'data.npz')",
    "deck": "deck('ladder.yaml', 'data.npz', 'run.cir', 7)",
    "export": "export('data.npz', 'samples.csv')",
    "audit": "audit('data.npz')",
    "testability": "testability('ladder.yaml')",
    "train": "train('ladder.yaml')",
    "show": "show('long.csv')",
    "diagnose": "diagnose('model', sorted(Path('boards').iterdir()))",
}
# A process's peak starts at its parent's size, so a small one starts each command.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""


def measure(command: list[str], folder: Path) -> tuple[float, float, list[str]]:
    """Run a command, and return its seconds, the peak megabytes of its largest process, and the words it printed."""
    done = subprocess.run([sys.executable, "-S", "-c", LAUNCHER, *command], cwd=folder, capture_output=True, text=True)
    assert not done.returncode, done.stderr[-2000:]
    *printed, seconds, megabytes = done.stdout.split()
    return float(seconds), float(megabytes), printed


def write_netlist(folder: Path, sections: int) -> None:
    """Write the netlist of an RLC ladder with this many sections."""
    nodes = ["in", *(f"n{number}" for number in range(1, sections)), "out"]
    parts = [
        f"R{n} {nodes[n]} m{n} {220 + 110 * (n % 3)}\nL{n} m{n} {nodes[n + 1]} {2 + n % 2}m\n"
        f"C{n} {nodes[n + 1]} 0 {10 + 5 * (n % 4)}n"
        for n in range(sections)
    ]
    (folder / "ladder.cir").write_text("\n".join(["Ladder", "Vin in 0 PULSE(0 2 0 1u 1u 400u 800u)", *parts, ".end\n"]))


def write_table(path: Path, header: str, *columns: np.ndarray) -> None:
    """Write columns of numbers as a CSV file."""
    np.savetxt(path, np.column_stack(columns), "%.9g", ",", header=header, comments="")


def write_captures(folder: Path, times: int) -> None:
    """Write some simulated runs as labelled captures, and one long capture, for the size `times`."""
    with np.load(folder / "data.npz") as data:
        axis, traces, labels = data["axis"], data["waveforms"][::24, 0][: 100 * times], data["labels"][::24]
    (folder / "boards").mkdir()
    for number, trace in enumerate(traces):
        write_table(folder / "boards" / f"{number}.csv", "Time,CH1", axis, trace)
    rows = [f"{number}.csv,{label}\n" for number, label in enumerate(labels[: len(traces)])]
    (folder / "labels.csv").write_text("".join(["file,label\n", *rows]))
    fine = np.linspace(axis[0], axis[-1], 100_000 * times)
    write_table(folder / "long.csv", "Time,CH1", fine, np.interp(fine, axis, traces[0]))


def write_studies(folder: Path, times: int) -> list[str]:
    """Write the files for the rules that a netlist alone does not run, and return their names."""
    a, b, noise = np.random.default_rng(0).random((3, 300 * times))
    y = np.sin(3 * np.roll(a, 1)) + a * b + 0.05 * noise
    write_table(folder / "table.csv", "a,b,y", a, b, y)
    table = {"data": "table.csv", "inputs": ["a", "b"], "output": "y"}
    files = {
        "measured": {"captures": "boards", "labels": "labels.csv"},
        "identify": {"study": "identification", **table, "lags": {"a": "0-1", "b": 0, "y": 1}},
        "regress": {"study": "regression", **table, "folds": 2, "evaluations": 100},
        "compare_optimisers": {"study": "optimisers", "evaluations": 2000 * times, "seeds": 3},
    }
    for name, content in files.items():
        (folder / f"{name}.yaml").write_text(json.dumps(content))
    return [f"{name}.yaml" for name in files]


def measure_all(times: int, folder: Path) -> dict[str, str]:
    """Return the time and memory of every command, function and rule at the size `times`, by name."""
    sections, runs = SIZES[times]
    circuit = folder / "ladder.yaml"
    found = {}
    write_netlist(folder, sections)
    (folder / "study.yaml").write_text(json.dumps(STUDY))

    def note(name: str, seconds: float, megabytes: float) -> None:
        found[name] = f"{seconds:.2f} s, {megabytes:.0f} MB"
        print(f"x{times} {name}: {found[name]}", file=sys.stderr, flush=True)

    def run(name: str, *arguments: object) -> None:
        note(name, *measure([COMMAND, *map(str, arguments)], folder)[:2])

    run("--help", "--help")
    run("init", "init", "ladder.cir", "-o", "ladder.yaml")
    circuit.write_text(re.sub(r"\nruns: \d+", f"\nruns: {runs}", circuit.read_text()))
    run("check", "check", "ladder.yaml")
    run("simulate", "simulate", "ladder.yaml", "-o", "data.npz")
    run("deck", "deck", "ladder.yaml", "data.npz", 7, "-o", "run.cir")
    run("export", "export", "data.npz", "-o", "samples.csv")
    run("audit", "audit", "data.npz")
    run("testability", "testability", "ladder.yaml")
    run("train", "train", "ladder.yaml", "-o", "model")
    write_captures(folder, times)
    run("show", "show", "long.csv")
    run("diagnose, one long capture", "diagnose", "model", "long.csv")
    run("diagnose", "diagnose", "model", "--json", *sorted((folder / "boards").iterdir()))
    for name, call in CALLS.items():
        setup = f"import time; from pathlib import Path; from analogdx.pipeline.{name} import {name}"
        script = f"{setup}; started = time.perf_counter(); {call}; print(time.perf_counter() - started)"
        _, megabytes, printed = measure([sys.executable, "-c", script], folder)
        note(f"Python {name}", float(printed[-1]), megabytes)

    boards = [f"boards/{number}.csv" for number in range(10 * times)]
    circuit.write_text(f"{circuit.read_text()}diagnoser: {json.dumps({'boards': boards})}\n")
    options = "--set-scatter", "shards=2", "--configfile", "study.yaml"
    run("run", "run", "ladder.yaml", *write_studies(folder, times), "-o", "out", "--", *options)
    for log in sorted((folder / "out" / "logs").rglob("*.log")):
        if log.parent.name != "measured" or log.stem == "gather":
            note(
                f"rule {log.stem}", *map(float, re.search(r"done in ([\d.]+) s and (\d+) MB", log.read_text()).groups())
            )
    return found


if __name__ == "__main__":
    print(f"{machine()}; models {', '.join(KEPT_MODELS)}")
    columns = []
    for times in list(map(int, sys.argv[1:])) or SIZES:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(measure_all(times, Path(folder)))
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |")
