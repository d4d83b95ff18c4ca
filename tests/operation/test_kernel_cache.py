"""A damaged cache of kernels costs one compilation."""

import numba
import pytest

from ml.base.kernels import kernel

DAMAGE = {
    "emptied": lambda content: b"",
    "cut": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
    "one bit": lambda content: content[:300] + bytes([content[300] ^ 1]) + content[301:],
}


def double(number):
    return 2 * number


def is_compiled_anew(number):
    """Whether a new process would have to compile the kernel, which must be right either way."""
    fresh = kernel(double)
    assert repr(fresh(number)) == repr(double(number))
    return not fresh.stats.cache_hits


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert is_compiled_anew(21)
    assert not is_compiled_anew(21)
    return tmp_path


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_file_is_replaced(folder, pattern, damage):
    (path,) = folder.rglob(pattern)
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert is_compiled_anew(21)
    assert not is_compiled_anew(21)


def test_an_index_whose_data_was_never_written_does_not_lead_to_other_code(folder):
    (index,), (data,) = folder.rglob("*.nbi"), folder.rglob("*.nbc")
    for_whole_numbers = data.read_bytes()
    index.unlink()
    assert is_compiled_anew(0.25)
    data.write_bytes(for_whole_numbers)
    assert is_compiled_anew(0.25)
    assert not is_compiled_anew(0.25)
