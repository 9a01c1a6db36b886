import pytest
from hypothesis import given
from hypothesis import strategies as st

from analogdx.errors import AnalogdxError
from analogdx.quantities import format_quantity, read_percent, read_quantity, read_spice_value

PREFIXES = {"f": -15, "p": -12, "n": -9, "u": -6, "\u00b5": -6, "\u03bc": -6, "m": -3, "": 0, "k": 3, "meg": 6, "G": 9}


@pytest.mark.parametrize(
    ("text", "value"),
    [("1e-3", 1e-3), ("010", 10), ("4k7", 4700), ("4R7", 4.7), ("2 ms", 2e-3), (".5V", 0.5), ("10kΩ", 1e4), ("−5", -5)],
)
def test_reads_values_as_people_type_them(text, value):
    assert read_quantity(text) == value


@pytest.mark.parametrize("text", ["1M", "1MHz", "4,7k", "1,000", "1F", "5x", "", "k", "1e999", "1.2.3", "nan"])
def test_refuses_what_is_ambiguous_or_no_number(text):
    with pytest.raises(AnalogdxError):
        read_quantity(text)


def test_a_netlist_follows_the_spice_rules():
    assert [read_spice_value(text) for text in ("1M", "1F", "1MEG", "10Volts", "1mil")] == [
        1e-3,
        1e-15,
        1e6,
        10,
        25.4e-6,
    ]


def test_a_deviation_needs_its_percent_sign():
    assert read_percent("-50 %") == -0.5
    with pytest.raises(AnalogdxError, match="percent sign"):
        read_percent("0.5")


@given(st.integers(0, 9999), st.integers(0, 999), st.sampled_from(sorted(PREFIXES)), st.sampled_from(["", "V", "Hz"]))
def test_any_prefix_and_unit_gives_pythons_own_float(whole, fraction, prefix, unit):
    expected = float(f"{whole}.{fraction}e{PREFIXES[prefix]}")
    assert read_quantity(f"{whole}.{fraction}{prefix}{unit}") == expected
    if prefix not in ("", "f"):
        assert read_spice_value(f"{whole}{prefix}{fraction}") == expected


@given(st.floats(1e-14, 1e13))
def test_what_is_shown_reads_back(value):
    assert read_quantity(format_quantity(value, "V").replace("M", "meg")) == pytest.approx(value, rel=1e-3, abs=0)
