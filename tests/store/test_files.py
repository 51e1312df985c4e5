import errno
import os
import tracemalloc

import imagecodecs
import numpy as np
import pytest
import safetensors.numpy

from grainlib.errors import GrainlibError
from grainlib.segment.grain_map import Doubt, GrainMap
from grainlib.segment.phase_map import PhaseMap
from grainlib.store import maps
from grainlib.store.files import Files

SHA256_OF_ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)


def test_a_file_is_named_by_its_content_and_stored_once(files):
    assert files.put(b"abc") == files.put(b"abc") == SHA256_OF_ABC
    assert list(files) == [SHA256_OF_ABC]
    assert files.get(SHA256_OF_ABC) == b"abc"


def test_a_damaged_file_is_never_returned_and_is_mended_by_storing_it_again(files):
    files.path(files.put(b"abc")).write_bytes(b"abd")
    with pytest.raises(GrainlibError, match="is damaged"):
        files.get(SHA256_OF_ABC)
    with pytest.raises(GrainlibError, match="is damaged"):
        files.verified_path(SHA256_OF_ABC)
    files.put(b"abc")
    assert files.get(SHA256_OF_ABC) == b"abc"


def test_only_a_hash_names_a_file(files):
    with pytest.raises(GrainlibError, match="does not name a stored file"):
        files.path("../grainlib.sqlite")


def test_a_full_disk_gives_a_clear_error_and_leaves_no_part_of_the_file(files, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(GrainlibError, match="could not save a file: No space left on device"):
        files.put(b"abc")
    assert [path for path in files.folder.rglob("*") if path.is_file()] == []


@pytest.mark.skipif(os.name != "posix", reason="only there can a folder be flushed")
def test_a_new_files_name_is_flushed_to_disk_with_its_content(files, monkeypatch):
    flushed = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.append(os.fstat(descriptor).st_ino))
    path = files.path(files.put(b"abc"))
    assert flushed == [each.stat().st_ino for each in (path, path.parent, files.folder)]


def test_only_old_leftovers_are_removed(files):
    old, new = files.folder / ".a.partial", files.folder / ".b.partial"
    for path in (old, new):
        path.touch()
    for path in (old, files.path(files.put(b"abc"))):
        os.utime(path, (0, 0))
    files.remove_leftovers()
    assert (old.exists(), new.exists(), files.is_intact(SHA256_OF_ABC)) == (False, True, True)


def test_a_grain_map_comes_back_exactly(files):
    labels = np.array([[1, 5], [70_000, 0], [5, 1]], np.int32).T
    stored = GrainMap(labels, (labels > 0).astype(np.uint8), np.full((2, 3), 9, np.uint8), (Doubt(1, 2, -1, 0.3),), "α")
    loaded = maps.get_grain_map(files, maps.put_grain_map(files, stored))
    for part in ("labels", "classes", "doubt"):
        np.testing.assert_array_equal(getattr(loaded, part), getattr(stored, part), strict=True)
    assert (loaded.doubts, loaded.refusal) == (stored.doubts, "α")
    assert maps.put_grain_map(files, loaded) == maps.put_grain_map(files, stored)


def test_a_phase_map_comes_back_exactly(files):
    stored = PhaseMap(np.eye(3, dtype=np.uint8), ("γ", "γ′"), np.tri(3, dtype=bool), ("Faint.",), 0.5)
    loaded = maps.get_phase_map(files, maps.put_phase_map(files, stored))
    np.testing.assert_array_equal(loaded.classes, stored.classes, strict=True)
    np.testing.assert_array_equal(loaded.excluded, stored.excluded, strict=True)
    assert (loaded.names, loaded.warnings, loaded.sorted_at_um_per_px) == (("γ", "γ′"), ("Faint.",), 0.5)


def test_arrays_are_safetensors_and_are_neither_copied_to_be_stored_nor_once_read(files):
    arrays = {"a": np.arange(3, dtype=np.float16), "b": np.ones((1000, 2000), np.int32), "c": np.array([True])}
    tracemalloc.start()
    sha256 = maps.put_arrays(files, arrays)
    loaded = maps.get_arrays(files, sha256)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * arrays["b"].nbytes
    by_library = safetensors.numpy.load(bytes(imagecodecs.zstd_decode(files.get(sha256))))
    for name, array in arrays.items():
        np.testing.assert_array_equal(loaded[name], array, strict=True)
        np.testing.assert_array_equal(by_library[name], array, strict=True)
