import shutil
import subprocess

from conftest import ROOT


def test_without_conda_or_ngspice_set_up_prints_the_line_that_installs_it(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    tools = tmp_path / "bin"
    tools.mkdir()
    (tools / "dirname").symlink_to(shutil.which("dirname"))
    (tools / "python3").write_text('#!/bin/sh\ncase "$2" in *ngspice*) exit 1;; esac\n')
    (tools / "python3").chmod(0o755)
    done = subprocess.run(
        ["/bin/sh", tmp_path / "scripts/setup.sh"], env={"PATH": tools}, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert done.stderr.endswith("  sudo apt-get install libngspice0 ngspice\n")
    assert not (tmp_path / ".venv").exists()
