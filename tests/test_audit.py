import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analogdx.dataset import Dataset
from analogdx.evaluation.robustness import coarsen_search, subsample_training
from analogdx.evaluation.scores import compare_models, pass_or_fail
from analogdx.evaluation.settings import ModelSettings
from analogdx.evaluation.splits import Split, make_splits
from analogdx.pipeline.audit import audit
from analogdx.seeds import draw_ids

LABELS = np.repeat(["healthy", "a", "b"], 40)


def imported(**changes):
    data = Dataset(
        waveforms=np.random.default_rng(0).normal(size=(120, 1, 20)),
        axis=np.arange(20.0),
        axis_unit=np.array("s"),
        probes=np.array(["v(out)"]),
        units=np.array(["V"]),
        labels=LABELS,
        draw_ids=draw_ids(120, "audit"),
        meta={},
    )
    return replace(data, **changes)


def grids(slower_for_b):
    steps = np.random.default_rng(1).uniform(1, 1.1, size=(120, 20)) + slower_for_b * (LABELS == "b")[:, None]
    return 1e-9 * steps.cumsum(axis=1)


def parts(seeds):
    values = np.concatenate([np.random.default_rng(seed).normal(1, 0.02, size=(40, 4)) for seed in seeds])
    values[LABELS == "a", 0], values[LABELS == "b", 3] = 1.5, 1.5
    return {"values": values, "parts": np.array(list("pqrs"))}


@pytest.mark.parametrize(
    ("changes", "leaks"),
    [
        ({}, []),
        ({"axis": grids(0.0)}, []),
        ({"axis": grids(0.1)}, ["time_grid"]),
        ({"meta": {"capture_grids": grids(0.1)[:, -3:].tolist()}}, ["time_grid"]),
        ({"draw_ids": np.repeat(draw_ids(60, "twice"), 2)}, ["shared_draws"]),
        ({"waveforms": np.repeat(imported().waveforms[::2], 2, axis=0)}, ["shared_samples"]),
        ({"waveforms": imported().waveforms * (LABELS != "b")[:, None, None]}, []),
        (parts([1, 2, 3]), []),
        (parts([1, 1, 1]), ["shared_parts"]),  # a simulator that starts each class from the same seed
    ],
)
def test_the_audit_finds_each_leak_and_no_other(tmp_path, changes, leaks):
    imported(**changes).save(tmp_path / "data.npz")
    assert audit([tmp_path / "data.npz"]).query("leaks").check.tolist() == leaks


def test_a_split_by_board_is_clean_and_a_bad_split_file_is_named(analogdx, tmp_path):
    data, splits = tmp_path / "data.npz", tmp_path / "splits.csv"
    imported(draw_ids=np.repeat(draw_ids(60, "twice"), 2)).save(data)
    assert re.search(r"leak: .*test rows.* draw", analogdx("audit", data)[1])
    table = pd.DataFrame({"Row": range(120), "Role": np.where(np.arange(120) % 10 < 2, "Test", "train")})
    table.to_csv(splits, sep=";", index=False)
    assert "audit finds no" in analogdx("audit", data, "--splits", splits)[1]
    table.assign(Row=table.Row + 1).to_csv(splits, index=False)
    assert "line 121: give a row from 0 to 119" in analogdx("audit", data, "--splits", splits)[0]


def test_a_hand_made_data_set_is_told_what_it_lacks(analogdx, tmp_path):
    np.savez(tmp_path / "data.npz", waveforms=np.zeros((3, 1, 2)))
    assert "it has no 'format_version'" in analogdx("audit", tmp_path / "data.npz")[0]


def test_the_benchmarks_splits_keep_a_board_on_one_side():
    ids = np.repeat(draw_ids(40, "thrice"), 3)
    assert not any(set(ids[each.train]) & set(ids[each.test]) for each in make_splits(LABELS, ids, 5, 0.2))


def test_a_steady_small_gap_is_beyond_chance_and_an_erratic_large_one_is_not():
    splits, best = make_splits(LABELS, draw_ids(120, "gap"), 5, 0.2), np.array([0.9, 0.7, 0.8, 0.95, 0.75])
    steady, erratic = best - [0.02, 0.021, 0.019, 0.02, 0.022], best - [0.2, -0.05, 0.1, 0, 0.05]
    found = compare_models({"best": best, "steady": steady, "erratic": erratic}, splits)
    assert found["erratic"]["gap_low"] < 0 == found["best"]["gap_low"] < found["steady"]["gap_low"]


def test_escapes_follow_the_weights():
    answers = np.where((LABELS == "b") | (np.arange(120) < 30), "healthy", "a")
    found = pass_or_fail(LABELS, [Split(np.arange(0), np.arange(120))], [answers], {"a": 3, "b": 1}, "healthy")
    assert found == {"escapes": 0.25, "false_alarms": 0.25}


def test_a_coarser_search_keeps_its_range_and_less_training_keeps_the_test_rows():
    settings = ModelSettings.model_validate({"class": "a.B", "search": {"C": list(range(11)), "kind": ["x", "y"]}})
    search = coarsen_search(settings, {"C": 7, "kind": "y"}).search
    assert (search["C"].values, search["kind"].values) == ([1, 4, 7, 10], ["x", "y"])
    [split] = make_splits(LABELS, draw_ids(120, "less"), 1, 0.2)
    less = subsample_training(split, LABELS, 0.25, np.random.default_rng(0).random(120))
    assert set(less.train) < set(split.train)
    assert (np.unique(LABELS[less.train], return_counts=True)[1].tolist(), less.test is split.test) == ([8] * 3, True)


@pytest.mark.parametrize(
    ("header", "rows", "cause"),
    [
        ("protocol", ("Bench", "bnch"), "line 3: unknown protocol 'bnch'; the nearest is 'bench'"),
        ("protocol", ("paper", "paper"), "has no rows for bench"),
        ("split", ("a", "b"), "line 2: this row's split needs both training and test rows"),
        ("checksum", (imported().checksums[0].upper(), "x0"), "line 3: the checksum is not this data set's"),
    ],
)
def test_no_row_of_a_split_table_goes_unaudited_in_silence(analogdx, tmp_path, header, rows, cause):
    imported().save(tmp_path / "data.npz")
    (tmp_path / "splits.csv").write_text(f"row,role,{header}\n0,train,{rows[0]}\n1,test,{rows[1]}\n")
    assert cause in analogdx("audit", tmp_path / "data.npz", "--splits", tmp_path / "splits.csv")[0]
