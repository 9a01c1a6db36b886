import pytest
from conftest import RC_NETLIST, ROOT

from analogdx.config.circuit import load_circuit
from analogdx.errors import AnalogdxError
from analogdx.pipeline.check import check
from analogdx.pipeline.init import init


@pytest.fixture
def guessed(tmp_path):
    def guess(netlist, name="my circuit #1: 'a'.cir"):
        (tmp_path / name).write_text(netlist)
        said = init(tmp_path / name, tmp_path / "tests" / "c.yaml", force=True)
        return load_circuit(tmp_path / "tests" / "c.yaml"), "\n".join(said)

    return guess


def test_an_amplifier_gets_a_real_bench_in_plain_view(guessed, tmp_path):
    settings, said = guessed((ROOT / "circuits" / "transistor_amplifier.cir").read_text())
    assert (settings.stimulus.source, settings.stimulus.resistance, settings.probes) == ("Vin", 50, ["v(out)"])
    assert (settings.window.stop, settings.window.settle) == (2e-3, True)
    assert settings.instrument.load.resistance == 1e7 and "coupling" in settings.instrument.model_fields_set
    assert settings.spreads.supply >= 0.05 and all(settings.spreads.model_dump().values())
    assert "Vin, SIN(0 100m 1k)" in said and "v(out)" in said and "0 s to 2 ms, settled" in said
    shown = " ".join(" ".join(check(tmp_path / "tests" / "c.yaml")).split())
    assert "Vcc 12 V ±6%" in shown and "Q1.gain 200 100 to 400" in shown and "Q1 B-E leak" in shown


@pytest.mark.parametrize("farads", [1e-12, 1e-7, 1e-2])
@pytest.mark.parametrize("source", ["AC 1", "5", "PWL(0 0 1p 1)", "PULSE(0 1 0 1p 1p 1e3 2e3)\n.tran 1m"])
def test_the_window_covers_a_step_response_at_any_speed(guessed, farads, source):
    settings, _ = guessed(f"t\nV1 a 0 {source}\nR1 a b 1k\nC1 b 0 {farads}\n")
    assert settings.probes == ["v(b)"]
    assert 4 < settings.window.stop / (1e3 * farads) < 10


def test_the_window_covers_the_ringing_after_one_short_pulse(guessed):
    netlist = (ROOT / "circuits" / "sallen_key_bandpass.cir").read_text().replace("1m)", "20m)")
    settings, _ = guessed(netlist.replace("opamps.lib", f'"{ROOT}/circuits/opamps.lib"'))
    assert 200e-6 <= settings.window.stop <= 500e-6


def test_a_circuit_without_memory_gets_a_window_that_a_bench_can_take(guessed):
    assert guessed("t\nV1 a 0 10\nR1 a out 9k\nR2 out 0 1k\n")[0].window.stop == 1e-3


def test_where_the_top_level_has_no_parts_those_of_its_subcircuits_can_fail(guessed):
    inverter = ".subckt inv a y s\nM1 y a 0 0 n\nM2 y a s s p\n.model n nmos\n.model p pmos\n.ends\n"
    settings, _ = guessed(f"t\nVin in 0 SIN(1 1 1k)\nVdd s 0 2\nX1 in out s inv\n{inverter}")
    assert settings.faults[0].parts == ["X1.M1", "X1.M2"]


def test_a_made_up_step_does_not_overdrive_an_amplifier(guessed):
    netlist = (ROOT / "circuits" / "transistor_amplifier.cir").read_text().replace("SIN(0 100m 1k)", "AC 1")
    assert guessed(netlist)[0].stimulus.waveform.endswith(" 0.1)")


def test_a_source_that_no_generator_could_be_gets_no_resistance(guessed):
    assert guessed("t\nV1 a 0 SIN(0 12 50)\nR1 a out 1\nR2 out 0 8\n")[0].stimulus.resistance == 0


def test_init_replaces_nothing_and_leaves_nothing_after_an_error(tmp_path):
    (tmp_path / "rc.cir").write_text(RC_NETLIST)
    (tmp_path / "mine.yaml").write_text("mine")
    with pytest.raises(AnalogdxError, match="exists already"):
        init(tmp_path / "rc.cir", tmp_path / "mine.yaml")
    assert (tmp_path / "mine.yaml").read_text() == "mine"
    (tmp_path / "rc.cir").write_text("t\nR1 a 0 1k\n")
    with pytest.raises(AnalogdxError, match=r"rc\.cir: the netlist has no source"):
        init(tmp_path / "rc.cir", tmp_path / "new.yaml")
    assert not (tmp_path / "new.yaml").exists()
