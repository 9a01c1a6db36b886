import numpy as np
import pytest
from scipy import stats

from analogdx.circuit.draws import Population
from analogdx.circuit.faults.fault import HEALTHY, Fault
from analogdx.circuit.faults.value_changes import Drift, ScaleValue, SetValue
from analogdx.circuit.parameters import PartValue
from analogdx.circuit.tolerances import Variation
from analogdx.measurement.adc import Channel
from analogdx.seeds import draw_ids, normals, uniforms

IDS = draw_ids(5000, 0, "test")


R1, C1 = PartValue("R1", 1e3, "Ω", "r1"), PartValue("C1", 1e-9, "F", "c1")


def population(shape="normal"):
    return Population({"R1": Variation.around(R1, 0.05, shape), "C1": Variation.around(C1, 0.1, shape)}, jitter=1e-7)


def test_names_give_independent_uniform_numbers():
    numbers = np.hstack([uniforms(IDS, "a", 2), uniforms(IDS, "b"), uniforms(draw_ids(5000, 1, "test"), "a")])
    assert min(stats.kstest(column, "uniform").pvalue for column in numbers.T) > 0.01
    assert np.abs(np.corrcoef(numbers.T) - np.eye(4)).max() < 0.05


@pytest.mark.parametrize(
    ("distribution", "expected"), [("normal", stats.truncnorm(-3, 3, scale=1 / 3)), ("uniform", stats.uniform(-1, 2))]
)
def test_tolerances_follow_their_distribution(distribution, expected):
    draws = population(distribution).draw(HEALTHY, IDS)
    for offsets in ((draws.values / [1e3, 1e-9] - 1) / [0.05, 0.1]).T:
        assert np.abs(offsets).max() <= 1
        assert stats.kstest(offsets, expected.cdf).pvalue > 0.01
    assert stats.kstest(draws.delays, stats.uniform(-1e-7, 2e-7).cdf).pvalue > 0.01


def test_a_faulty_part_takes_its_value_and_the_others_still_vary():
    def values(kind, factors):
        return population().draw(Fault.of(kind("f", "R1", R1, (1e3 * factors[0], 1e3 * factors[1]))), IDS).values

    healthy = population().draw(HEALTHY, IDS).values
    assert (values(SetValue, (1.5, 1.5)) == np.column_stack([np.full(len(IDS), 1500), healthy[:, 1]])).all()
    assert values(ScaleValue, (1.5, 1.5))[:, 0] == pytest.approx(1.5 * healthy[:, 0])
    assert stats.kstest(values(SetValue, (0.95, 0.5))[:, 0], stats.uniform(500, 450).cdf).pvalue > 0.01
    assert stats.kstest(values(Drift, (1.05, 10))[:, 0], stats.loguniform(1050, 1e4).cdf).pvalue > 0.01


def test_a_channel_adds_its_noise_and_rounds_to_its_steps():
    channel = Channel("v(out)", noise=0.01, low=-1, high=1, bits=8)
    measured = np.empty((len(IDS), 20))
    channel.measure(np.full((len(IDS), 20), 0.3), IDS, measured)
    step = 2 / 256
    assert measured.mean() == pytest.approx(0.3, abs=2e-4)
    assert measured.std() == pytest.approx(np.hypot(0.01, step / np.sqrt(12)), rel=0.01)
    assert np.diff(np.unique(measured)).min() == pytest.approx(step)


def test_noise_is_normal_and_independent_from_sample_to_sample():
    noise = normals(IDS, "noise", 10)
    assert stats.kstest(noise.ravel(), "norm").pvalue > 0.01
    assert np.abs(np.corrcoef(noise.T) - np.eye(10)).max() < 0.05
    assert (normals(IDS[7:9], "noise", 5) == noise[7:9, :5]).all()
