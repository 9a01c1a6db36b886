"""Bode tables as instruments, simulators and people write them."""

import numpy as np
import pytest

from analogdx.errors import AnalogdxError
from analogdx.measurement.captures.bode import read_bode

FREQUENCIES = np.array([100.0, 1500.0, 20000.0])
RESPONSE = 2 / (1 + 1j * FREQUENCIES / 1000)
SIGLENT = (
    "Instrument Name,SDS1104X-E\nDUT Input Source,CH2\nAwg Amplitude,1V\nStart Frequency,100Hz\n"
    "Amplitude Axis Range,-70dB,10dB\nBode Data\nNumber of Points,3\nFrequency(Hz),CH1 Amplitude(dB),CH1 Phase(Deg)"
)
TABLES = {
    "Siglent": (SIGLENT, "{f},{db},{deg}"),
    "Keysight": ("#, Frequency (Hz), Amplitude (Vpp), Gain (dB), Phase (°)", "{n}, {f}, 0.2000, {db}, {deg}"),
    "short headings": ("Freq(Hz),Gain(dB),Phase(°)", "{f:E},{db:E},{deg:E},"),
    "units after in": ("Sample,Frequency in Hz,Gain in dB,Phase in °,Amplitude in Vpp", "{n},{f},{db},{deg},1"),
    "WaveForms": (
        "#Digilent WaveForms\n\nFrequency (Hz),Channel 1 Magnitude (dB),Channel 2 Magnitude (dB),Channel 2 Phase (*)",
        "{f},0.0,{db},{deg}",
    ),
    "LTspice": ("Freq.\tV(out)", "{f:e}\t({db:e}dB,{deg:e}°)"),
    "LTspice with the input": ("Freq.\tV(in)\tV(out)", "{f:e}\t5.0e-1,0.0e0\t{half.real:e},{half.imag:e}"),
    "ngspice's complex vector": (" frequency  v(out)  v(out) ", " {f:e}  {h.real:e} {h.imag:e} "),
    "ngspice's functions": (" frequency  vdb(out)  frequency  vp(out)", " {f:e}  {db:e}  {f:e} {rad:e}"),
    "ngspice in degrees": (" frequency  mag(v(out))  ph(v(out))", " {f:e}  {ratio:e} {deg:e}"),
    "kilohertz": ("f/kHz;Gain (V/V);phase [rad]", "{khz};{ratio};{rad}"),
    "a row of units": ("Frequency\tGain\tPhase\nkHz\tdB\tdeg", "{khz}\t{db}\t{deg}"),
    "names in code": ("frequency_hz,gain_db,phase_deg", "{f},{db},{deg}"),
    "no units": ("frequency,gain,phase", "{f},{db},{deg}"),
    "two amplitudes": ("f (Hz), Vin (V), Vout (mV), Phase shift (degrees)", "{f}, 0.5, {millivolts}, {deg}"),
    "a quotient": ("Frequency, Vout/Vin, Phase", "{khz}k, {ratio}, {deg}"),
    "units in the cells": ("", "{khz} kHz  {db} dB  {deg}°"),
}


def written(tmp_path, headings, row, encoding="utf-8", decimal_mark="."):
    rows = [
        row.format(
            n=n, f=f, khz=f / 1000, h=h, half=h / 2, ratio=abs(h), millivolts=500 * abs(h),
            db=20 * np.log10(abs(h)), rad=np.angle(h), deg=np.angle(h, deg=True),
        ).replace(".", decimal_mark)
        for n, (f, h) in enumerate(zip(FREQUENCIES, RESPONSE, strict=True), 1)
    ]  # fmt: skip
    (path := tmp_path / "bode.txt").write_text("\n".join([headings, *rows, ""]), encoding)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("name", TABLES)
def test_a_table_gives_the_closed_form(tmp_path, name, encoding):
    table = read_bode(written(tmp_path, *TABLES[name], encoding))
    np.testing.assert_allclose(table.frequencies, FREQUENCIES)
    np.testing.assert_allclose(table.gains * np.exp(1j * table.phases), RESPONSE, rtol=1e-5)


def test_decimal_commas_are_read_and_a_phase_may_be_missing(tmp_path):
    table = read_bode(written(tmp_path, "Frequenz (kHz);Gain (dB)", "{khz};{db}", decimal_mark=","))
    np.testing.assert_allclose([table.frequencies, table.gains], [FREQUENCIES, abs(RESPONSE)])
    assert table.phases is None


def test_the_named_net_is_taken_from_several(tmp_path):
    path = written(tmp_path, "frequency vdb(a) vdb(b)", "{f} 0.0 {db}")
    np.testing.assert_allclose(read_bode(path, "B").gains, abs(RESPONSE))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows of numbers"),
        ("100 0.9 -0.1\n200 0.8 -0.2\n", "wr_vecnames"),
        ("Time (s),CH1 (V)\n0,1\n1,2\n", "headed as a frequency"),
        ("f,gain\n100,20\n200,19\n", "decibels or a plain ratio"),
        ("f,gain (dB),phase\n100,20,-1\n200,19,-2\n", "degrees or radians"),
        ("f,Vout (V)\n100,2\n200,1\n", "a level and not a gain"),
        ("f,CH1 Amplitude(dB),CH2 Amplitude(dB)\n100,2,3\n200,1,2\n", "keep only the one"),
        ("f;gain (dB)\n100;2\n1,000;1\n", "between the thousands"),
        ("f;gain (dB)\n100,5;2\n200,5;2\n1 000,5;1\n", "line 4: '1 000,5' is not a plain number"),
        ("f,gain (dB),phase\nn/a,2,-20\n200,2,-30\n300,2,-40\n", "line 2"),
        ("f (kHz),gain (dB)\n100 Hz,2\n200 Hz,1\n", "disagree"),
        ("f,gain (dB)\n0,2\n200,1\n", "above 0"),
        ("Frequency,gain (dB)\n100,2,5\n200,1,5\n", "decimal marks"),
        ("f,Channel 1 Magnitude (dB),Channel 2 Magnitude (dB)\n100,-2,5\n200,-2,4\n", "relative to channel 1"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_name_and_the_cause(tmp_path, text, cause):
    (path := tmp_path / "sweep.csv").write_text(text)
    with pytest.raises(AnalogdxError, match=rf"sweep\.csv.*{cause}"):
        read_bode(path)


def test_a_physical_filter_has_the_response_of_its_measured_parts(shared):
    table = read_bode(shared / "physical/rc_bode.csv")
    expected = 1 / (1 + 2j * np.pi * table.frequencies * 4753 * 96.7e-9)
    np.testing.assert_allclose(table.gains * np.exp(1j * table.phases), expected, atol=0.01)
