import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from analogdx.dataset import Dataset
from analogdx.errors import AnalogdxError
from analogdx.pipeline.audit import audit
from analogdx.pipeline.export import export

STORED = Path(__file__).parent / "stored" / "dataset_1.npz"
with np.load(STORED) as stored:
    WHOLE = dict(stored)
META = json.loads(WHOLE["meta"].item())


def saved(folder, **changes):
    np.savez(folder / "data.npz", **{name: each for name, each in (WHOLE | changes).items() if each is not None})
    return folder / "data.npz"


def spoilt(name, value):
    array = WHOLE[name].copy()
    array.flat[-2] = value
    return {name: array}


DAMAGE = {
    "has no 'labels'": {"labels": None},
    "'format_version' must be a number": {"format_version": "one"},
    "'labels' gives the number of runs as 8, not 9": {"labels": WHOLE["labels"][1:]},
    "'axis' gives the number of samples as 4, not 10": {"axis": np.arange(4.0)},
    "'units' gives the number of probes as 2": {"units": ["V", "V"]},
    "'noiseless' gives the number of samples as 3": {"noiseless": WHOLE["noiseless"][..., :3]},
    "'values' gives the number of parts as 1": {"values": WHOLE["values"][:, :1]},
    "'waveforms' has the shape .* runs × probes × samples": {"waveforms": WHOLE["waveforms"][:, 0]},
    "'waveforms' must hold real numbers": {"waveforms": WHOLE["waveforms"].astype(str)},
    "holds the type complex": {"waveforms": WHOLE["waveforms"] * 1j},
    "'labels' must hold text": {"labels": np.arange(9)},
    "'labels' cannot be read": {"labels": WHOLE["labels"].astype(object)},
    "empty: it has no runs": {name: WHOLE[name][:0] for name in WHOLE if WHOLE[name].shape[:1] == (9,)},
    "empty: it has no samples": {name: WHOLE[name][..., :0] for name in ("waveforms", "noiseless", "axis")},
    r"NaN or infinite in 1 of 90 places; the first is waveforms\[8, 0, 8\]": spoilt("waveforms", np.nan),
    "'waveforms' must be finite": spoilt("waveforms", -np.inf),
    "'axis' must be finite": spoilt("axis", np.nan),
    "'meta' must be a JSON": {"meta": "{runs: 3"},
    "must be a JSON object": {"meta": "[" * 100_000},
    "meta.faults: ": {"meta": json.dumps(META | {"faults": []})},
    "meta.faults.0.weight: field required": {"meta": json.dumps(META | {"faults": [{"label": "healthy"}]})},
    "meta.check.0.verdict: field required": {"meta": json.dumps(META | {"check": [{"label": None}]})},
    "meta.protocol: ": {"meta": '{"protocol": []}'},
    "meta.capture_grids gives the number of runs as 1": {"meta": '{"capture_grids": [[0, 1, 10]]}'},
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_data_set_is_refused_with_its_name_and_the_cause(tmp_path, cause):
    path = saved(tmp_path, **DAMAGE[cause])
    for use in (Dataset.load, lambda path: audit([path]), lambda path: export(path, tmp_path / "samples.csv")):
        with pytest.raises(AnalogdxError, match=rf"data\.npz: .*{cause}"):
            use(path)
    assert not (tmp_path / "samples.csv").exists()


def test_a_data_set_of_your_own_needs_only_what_the_manual_lists(tmp_path):
    counts = np.arange(90, dtype=np.int16).reshape(9, 1, 10)
    own = {"waveforms": counts, "draw_ids": np.arange(9), "meta": "{}", "remarks": "bench 3"}
    data = Dataset.load(saved(tmp_path, **own, noiseless=None, parts=None, values=None))
    np.testing.assert_array_equal(data.waveforms, counts)
    assert not data.is_simulated


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_cut_file_is_refused_and_a_changed_byte_never_changes_the_samples(tmp_path, save):
    path, random = tmp_path / "data.npz", np.random.default_rng(0)
    save(path, **WHOLE)
    content = path.read_bytes()
    for length in (0, 3, len(content) // 2, len(content) - 1):
        path.write_bytes(content[:length])
        with pytest.raises(AnalogdxError, match=r"data\.npz: .* damaged"):
            Dataset.load(path)
    for place in random.integers(len(content), size=150):
        path.write_bytes(content[:place] + random.bytes(1) + content[place + 1 :])
        with suppress(AnalogdxError):
            np.testing.assert_array_equal(Dataset.load(path).waveforms, WHOLE["waveforms"])


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path, cause in ((tmp_path / "absent.npz", "no such file"), (tmp_path, "is a folder")):
        with pytest.raises(AnalogdxError, match=f"{path.name}: {cause}"):
            Dataset.load(path)
