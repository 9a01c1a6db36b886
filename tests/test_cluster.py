"""What a cluster needs of the workflow. scripts/check_slurm.py runs it on a real Slurm."""

import errno
import fcntl
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from conftest import RC_YAML, ROOT

from analogdx.pipeline.simulate import simulate
from analogdx.pipeline.simulate_shard import simulate_shard
from analogdx.processes import in_threads
from analogdx.simulation.engines import tuning
from analogdx.simulation.scheduling import isolated
from analogdx.workflow.launch import with_shipped_profiles
from analogdx.workflow.overrides import check_for_cluster
from analogdx.workflow.results_folder import lock


@pytest.mark.parametrize(
    ("engine", "protocol", "count"),
    [("ngspice", "bench", 2), ("ngspice", "paper", 4), ("auto", "bench", 2), ("nonlinear", "bench", 2)],
)
def test_shards_leave_ngspice_nothing_to_do_and_change_no_data(
    write_circuit, tmp_path, monkeypatch, engine, protocol, count
):
    circuit = write_circuit(RC_YAML.replace("ngspice", engine))
    whole, sharded, receipt = tmp_path / "whole.npz", tmp_path / "sharded.npz", tmp_path / "receipt.json"
    simulate(circuit, whole, protocol, seed=3)
    labels = []
    for number in range(1, count + 1):
        simulate_shard(circuit, sharded, receipt, f"{number}-of-{count}", protocol, runs=6, seed=3, cores=1)
        labels += json.loads(receipt.read_text())
    assert sorted(labels) == ["R1+50%", "R1-50%", "healthy"]

    redone, run_task = tmp_path / "redone", isolated._Task.__call__

    def watched(task):
        if task.shards:
            redone.touch()
        return run_task(task)

    monkeypatch.setattr(isolated._Task, "__call__", watched)
    monkeypatch.setattr(tuning, "tuned", lambda tasks, _: redone.touch() if tasks else ())
    simulate(circuit, sharded, protocol, seed=3)
    assert not redone.exists()
    with np.load(whole) as expected, np.load(sharded) as found:
        np.testing.assert_equal(dict(found), dict(expected))


def snakemake(circuit, *arguments):
    config = [f"circuits={circuit}", "studies=[]", "controls=null", "results=results"]
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", *arguments, "--config", *config]
    done = subprocess.run(command, cwd=circuit.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_workflow_passes_lint_and_with_the_profiles_shards_each_job_asks_for_memory_and_time(write_circuit):
    circuit = write_circuit(RC_YAML + "protocols: bench")
    shards = yaml.safe_load((ROOT / "profiles/slurm/config.yaml").read_text())["set-scatter"]["shards"]
    commands = [["--lint"], ["--dry-run", "--quiet", "host", "--set-scatter", f"shards={shards}"]]
    linted, printed = in_threads(lambda arguments: snakemake(circuit, *arguments), commands, cores=2)
    assert "in a good condition" in linted
    jobs = re.findall(r"^rule (?!all:)(\w+):\n((?: .*\n)+)", printed, re.MULTILINE)
    assert [rule for rule, _ in jobs].count("simulate_shard") == shards > 1
    assert [rule for rule, text in jobs if not re.search(r"(?=.*mem_mb=\d{4}).*runtime=\d", text)] == []


def test_a_shipped_profile_is_found_from_any_folder_but_yields_to_the_users_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for words in (["--profile", "profiles/slurm"], ["--profile=profiles/slurm/"]):
        assert with_shipped_profiles(words) == ["--profile", str(ROOT / "profiles" / "slurm")]
    assert with_shipped_profiles(["--profile", "slurm"]) == ["--profile", "slurm"]
    Path("profiles/slurm").mkdir(parents=True)
    assert with_shipped_profiles(["--profile", "profiles/slurm"]) == ["--profile", "profiles/slurm"]


def test_text_that_a_jobs_shell_would_misread_is_refused():
    check_for_cluster([Path("/a $b/µ")], ['circuits=["/a b/`c`.yaml"]'])
    with pytest.raises(SystemExit, match="apostrophe"):
        check_for_cluster([], ['circuits=["/o\'clock.yaml"]'])


def test_a_file_system_without_locks_gets_a_note(tmp_path, monkeypatch, capsys):
    def refuse(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "lockf", refuse)
    lock(tmp_path)
    assert "cannot be locked" in capsys.readouterr().err
