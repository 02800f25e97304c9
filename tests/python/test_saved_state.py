"""An accumulator's saved state: the documented format, a stored sample, and bytes to refuse."""

import pickle
import struct
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import ndfold as nf
from harness.compare import assert_same_bits

SAMPLES = Path(__file__).with_name("samples")
STATISTICS = ("count", "nanmean", "nanvar", "nanmin", "max", "nanaverage")
# The samples hold the state after these, with `ddof=1`. The last column spills.
CHUNK = np.array([[1, 2, 2.0**1000], [3, np.nan, 3], [8, -np.inf, -(2.0**1000)]])
WEIGHTS = np.array([1, 2, 1], np.int32)


def fresh():
    return nf.Accumulator(STATISTICS, axis=0, ddof=1).update(CHUNK, weights=WEIGHTS)


def checksum(words):
    total = 0
    for word in words:
        total = (total ^ word) * 0x9E3779B97F4A7C15 % 2**64
        total = total >> 32 | total % 2**32 << 32
    return total


def words_of(data):
    return list(struct.unpack(f"<{len(data) // 8}Q", data))


def sealed(words):
    """The bytes of these words, with their length put right and a checksum added."""
    words = [*words[:2], 8 * len(words) + 8, *words[3:]]
    return struct.pack(f"<{len(words) + 1}Q", *words, checksum(words))


def text(name):
    return [len(name), *words_of(name.encode().ljust(-(-len(name) // 8) * 8, b"\0"))]


def real(value):
    return words_of(struct.pack("<d", value))[0]


def written_by_the_manual(shape=(2,), seen=3, counts=(3, 2), highs=(1.5, 0), spill=(1, 0, 1, 1, 5)):
    """A float32 "nansum" over axis 0, whose second cell has a NaN and 5 * 2^32 in a spill."""
    header = [*words_of(b"NDFOLDAC"), 1, 0]
    options = [1, *text("nansum"), 0, 1, 0, 0, *text(""), *text(""), real(0), 0, *text("")]
    form = [*text("float32"), *text(""), len(shape), *shape, seen]
    planes = [*counts, 1, 0, 1, 0, 0, 1, *map(real, highs), 1, real(0.25), 0]
    return sealed([*header, *options, *form, *planes, 1, *spill])


def test_bytes_written_by_the_manual_are_read_and_written_back():
    data = written_by_the_manual()
    accumulator = nf.Accumulator.from_bytes(data)
    assert_same_bits(accumulator.result()["nansum"], np.array([1.75, 5 * 2**32], np.float32))
    assert accumulator.to_bytes() == data


@pytest.mark.parametrize(
    ("name", "load"),
    [("state-v1.bin", nf.Accumulator.from_bytes), ("state-v1.pickle", pickle.loads)],
)
def test_a_stored_sample_opens_and_goes_on(name, load):
    accumulator = load((SAMPLES / name).read_bytes())
    accumulator.update([[0.0, 0.0, 1.0]], weights=np.array([4], np.int32))
    got = {name: result.tolist() for name, result in accumulator.result().items()}
    assert tuple(got) == STATISTICS
    assert got["count"] == [4, 4, 4]
    assert got["nanmean"] == [3, -np.inf, 1]
    np.testing.assert_array_equal(got["nanvar"], [float(Fraction(38, 3)), np.nan, np.inf])
    assert got["nanmin"] == [0, -np.inf, -(2.0**1000)]
    np.testing.assert_array_equal(got["max"], [8, np.nan, 2.0**1000])
    assert got["nanaverage"] == [15 / 8, -np.inf, 10 / 8]


@pytest.mark.parametrize("container", [bytes, bytearray, memoryview])
def test_every_option_survives(container):
    options = {
        "dtype": "float16",
        "keepdims": True,
        "skip": "nonfinite",
        "initial": np.float32(2.5),
    }
    new = nf.Accumulator(("sum", "max"), (0, -1), **options)
    loaded = nf.Accumulator.from_bytes(container(new.to_bytes()))
    loaded.merge(new).update([[1.0001, np.inf]])
    assert_same_bits(loaded.result()["sum"], np.array([[3.5]], np.float16))
    assert_same_bits(
        pickle.loads(pickle.dumps(loaded)).result()["max"], np.array([[2.5]], np.float16)
    )


def refusal(data):
    with pytest.raises(ValueError, match=r"^Accumulator\.from_bytes: ") as caught:
        nf.Accumulator.from_bytes(data)
    return str(caught.value)


def test_every_truncation_is_refused():
    data = fresh().to_bytes()
    assert all("truncated" in refusal(data[:length]) for length in range(len(data)))
    assert "more bytes follow" in refusal(data + b"\0")


def test_every_flipped_bit_is_refused():
    data = fresh().to_bytes()
    for bit in range(8 * len(data)):
        changed = bytearray(data)
        changed[bit // 8] ^= 1 << bit % 8
        assert "checksum" in refusal(changed) or bit < 8 * 24


def test_other_files_and_newer_states_are_named():
    assert "not a saved accumulator" in refusal(b"\x93NUMPY" + bytes(100))
    words = words_of(fresh().to_bytes())[:-1]
    assert "version 3, and needs a newer ndfold" in refusal(sealed([words[0], 3, *words[2:]]))
    with pytest.raises(TypeError, match="str"):
        nf.Accumulator.from_bytes("NDFOLDAC")


@pytest.mark.parametrize(
    ("cause", "fields"),
    [
        ("larger than its data", {"shape": (2**40,)}),
        ("shape", {"shape": (2**62, 2**62)}),
        ("shape", {"shape": (2**64 - 1,)}),
        ("number of values", {"seen": 2**62 + 1}),
        ("a count", {"counts": (3, 3)}),
        ("a sum", {"highs": (np.nan, 0)}),
        ("a sum", {"highs": (2.0**1020, 0)}),
        ("spill's cell", {"spill": (2, 0, 1, 1, 5)}),
        ("out of place", {"spill": (1, 2, 1, 1, 5)}),
        ("spill's place", {"spill": (1, 0, 40, 1, 5)}),
        ("spill's length", {"spill": (1, 0, 1, 2**40, 5)}),
        ("a spill is out of range", {"spill": (1, 0, 1, 1, 2**32)}),
        ("a spill is out of range", {"spill": (1, 0, 32, 1, 2**20)}),
    ],
)
def test_fields_are_checked_behind_a_right_checksum(cause, fields):
    assert cause in refusal(written_by_the_manual(**fields))


def test_random_fields_give_a_usable_state_or_a_clean_error():
    rng = np.random.default_rng(0)
    original = words_of(fresh().to_bytes())[:-1]
    values = [
        0,
        1,
        2,
        3,
        7,
        33,
        64,
        2**31,
        2**32 - 1,
        2**62,
        2**63,
        2**64 - 1,
        2**64 - 68,
        real(1e280),
    ]
    accepted = 0
    for _ in range(4000):
        words = original.copy()
        for place in rng.integers(3, len(words), size=rng.integers(1, 4)):
            words[place] = values[rng.integers(len(values))]
        try:
            accumulator = nf.Accumulator.from_bytes(sealed(words))
        except ValueError:
            continue
        accepted += 1
        try:
            accumulator.merge(accumulator).merge(accumulator)
        except OverflowError:
            assert 2**62 in words
        assert tuple(accumulator.result()) == STATISTICS
    assert 100 < accepted < 3900
