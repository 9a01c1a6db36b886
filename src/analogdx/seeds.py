"""Random numbers that depend on names alone, never on order or on what else is drawn.

The generator is counter-based. Names are hashed to 64 bits with BLAKE2b, and number k of the stream with state s is
output k of SplitMix64: mix(s + (k + 1) γ) modulo 2⁶⁴, where γ is 2⁶⁴ divided by the golden ratio. The state for one
quantity of one run is the run's identity XOR the hash of the quantity's name.
"""

import hashlib
from functools import cache

import numpy as np
from numpy.typing import NDArray

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


def _hash(*names: object) -> np.uint64:
    text = "\0".join(map(str, names))
    return np.uint64(int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()))


def _splitmix64(states: NDArray[np.uint64], steps: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Return output number `steps` of the SplitMix64 generators that start at `states`."""
    z = states + (steps + np.uint64(1)) * _GOLDEN_GAMMA
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def seed_for(*names: object) -> int:
    """Return a 32-bit seed, as scikit-learn accepts, that depends only on these names."""
    return int(_hash(*names)) >> 32


def draw_ids(runs: int, *names: object) -> NDArray[np.uint64]:
    """Return an identity for each of `runs` runs, from which all of that run's random numbers follow.

    `names` identify the stream, such as a seed, a circuit and a class. More runs leave the first ones as they are.
    """
    return _splitmix64(np.array([_hash(*names)]), np.arange(runs, dtype=np.uint64))


def uniforms(ids: NDArray[np.uint64], name: str, count: int = 1) -> NDArray[np.float64]:
    """Return runs × `count` uniform numbers strictly between 0 and 1, for the quantity `name` of each run."""
    bits = _splitmix64((ids ^ _hash(name))[:, None], np.arange(count, dtype=np.uint64))
    return ((bits >> np.uint64(12)) + 0.5) / 2.0**52


def normals(ids: NDArray[np.uint64], name: str, count: int) -> NDArray[np.float64]:
    """Return runs × `count` standard normal numbers, for the quantity `name` of each run.

    Each is one of 65,536 equally likely quantiles, all within 4.3σ, so that 64 random bits give four numbers.
    """
    bits = _splitmix64((ids ^ _hash(name))[:, None], np.arange(-(-count // 4), dtype=np.uint64))
    return _normal_quantiles().take(bits.astype("<u8", copy=False).view("<u2")[:, :count])


@cache
def _normal_quantiles() -> NDArray[np.float64]:
    from scipy.special import ndtri

    return ndtri((np.arange(2**16) + 0.5) / 2**16)
