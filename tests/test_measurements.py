"""The types of measurement, and the policy that picks a channel's range."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import part_values
from scipy.special import lambertw

from analogdx.errors import AnalogdxError
from analogdx.measurement.adc import Channel
from analogdx.measurement.measurements import AcSweep, Dc, Transient
from analogdx.measurement.ranging import covering_range
from analogdx.simulation.campaign import run_campaign

DIODE_NETLIST = """\
A diode fed through a resistor, with an inductor in series and a capacitor across it
Vin in 0 PULSE(5 6 1u 1n 1n 1 2)
L1 in top 1m
R1 top out 1k
C1 out 0 1u
D1 out 0 d
.model d D(is=1e-14)
.options reltol=1e-6
"""
DIODE_YAML = """\
netlist: rc.cir
probes: [v(out), i(R1)]
window: {stop: 1m}
faults: [{parts: R1, deviation: +50%}]
runs: 4
"""


@pytest.mark.parametrize("engine", ["ngspice", "auto"])
def test_a_dc_campaign_gives_the_closed_form_of_a_diode_behind_a_resistor(build, workers, engine):
    data = run_campaign(replace(build(DIODE_YAML, DIODE_NETLIST).with_engine(engine), measurement=Dc()), workers)
    assert data.waveforms.shape == (8, 2, 1) and data.axis.tolist() == [0]
    assert data.meta["engine"]["name"] != "linear" and data.meta["engine"]["error"] <= 0.2

    [ohms], saturation, thermal = part_values(data, "R1"), 1e-14, 1.380649e-23 * 300.15 / 1.602176634e-19
    scale = saturation * ohms / thermal
    amperes = thermal / ohms * lambertw(scale * np.exp(scale + 5 / thermal)).real - saturation
    assert data.noiseless[:, 1] == pytest.approx(amperes, rel=1e-5)
    assert data.noiseless[:, 0] == pytest.approx(5 - amperes * ohms, rel=1e-5)
    assert (np.abs(data.waveforms - data.noiseless)[:, 0] < 0.01).all()


def test_a_measurement_keeps_the_repr_that_stored_data_sets_have_a_checksum_of():
    assert repr(AcSweep(1.0, 10.0, 2)) == "AcSweep(start=1.0, stop=10.0, points_per_decade=2)"
    assert repr(Transient(0.0, 1.0, 4)) == (
        "Transient(start=0.0, stop=1.0, samples=4, settle_period=None, protocol='bench', initial_conditions=False)"
    )


def test_only_a_transient_moves_with_its_trigger():
    assert Transient(1.0, 2.0, 4).sample_points(0.125).tolist() == [1.125, 1.375, 1.625, 1.875]
    assert AcSweep(1.0, 100.0, 1).sample_points(0.125).tolist() == [1, 10, 100]
    assert Dc().sample_points(0.125).tolist() == [0]


@pytest.mark.parametrize("measurement", [Dc(), AcSweep(1.0, 10.0)])
def test_what_needs_a_transient_refuses_the_other_measurements(measurement):
    with pytest.raises(AnalogdxError, match=f"it reads captures, so it needs a 'window' .* '{measurement.kind}'"):
        measurement.as_transient("it reads captures")
    with pytest.raises(AnalogdxError, match="the paper protocol is for transients"):
        measurement.under_paper_protocol()


def test_a_range_for_one_run_resolves_it_more_finely_than_a_range_for_all():
    ramp, noise, limits = np.linspace(-1, 1, 1001), 1e-3, (-30, 30)
    runs = np.outer([1, 20, 1000], ramp)
    # The run of 20 V needs the next power of two, and the one of 1000 V is left to clip.
    assert covering_range(runs, noise, ramp, limits) == (-32, 32)
    assert covering_range(runs[:1], noise, ramp, limits) == (-2, 2)

    for low, high in [(-32, 32), (-2, 2)]:
        recorded = np.empty((1, len(ramp)))
        Channel("v(out)", noise, low, high, bits=8).measure(runs[:1], np.ones(1, np.uint64), recorded)
        assert np.std(recorded - ramp) == pytest.approx((high - low) / 256 / 12**0.5, rel=0.05)
