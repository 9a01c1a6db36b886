"""Random numbers that depend on names alone, never on order or on what else is drawn."""

import hashlib
from functools import cache

import numpy as np
from numpy.typing import NDArray

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


def _hash(*names: object) -> np.uint64:
    text = "\0".join(map(str, names))
    return np.uint64(int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()))


def _splitmix64(states: NDArray[np.uint64], steps: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Output number `steps` of the SplitMix64 generators that start at `states`."""
    z = states + (steps + np.uint64(1)) * _GOLDEN_GAMMA
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def seed_for(*names: object) -> int:
    """A seed that scikit-learn accepts."""
    return int(_hash(*names)) >> 32


def draw_ids(runs: int, *names: object) -> NDArray[np.uint64]:
    """An identity for each run, from which all its random numbers follow."""
    return _splitmix64(np.array([_hash(*names)]), np.arange(runs, dtype=np.uint64))


def uniforms(ids: NDArray[np.uint64], name: str, count: int = 1) -> NDArray[np.float64]:
    """Runs × count numbers strictly between 0 and 1, for the named quantity of each run."""
    bits = _splitmix64((ids ^ _hash(name))[:, None], np.arange(count, dtype=np.uint64))
    return ((bits >> np.uint64(12)) + 0.5) / 2.0**52


def normals(ids: NDArray[np.uint64], name: str, count: int) -> NDArray[np.float64]:
    """Runs × count standard normal numbers. They take 65,536 values within 4.3σ, so one hash gives four."""
    bits = _splitmix64((ids ^ _hash(name))[:, None], np.arange(-(-count // 4), dtype=np.uint64))
    return _normal_quantiles().take(bits.astype("<u8", copy=False).view("<u2")[:, :count])


@cache
def _normal_quantiles() -> NDArray[np.float64]:
    from scipy.special import ndtri

    return ndtri((np.arange(2**16) + 0.5) / 2**16)
