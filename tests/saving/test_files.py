"""Writing a file safely, and refusing one that is cut, foreign, oversized, newer or changed."""

import io
import json
import os
import pickle
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import classipy as cp
from classipy.saving import archive, walker
from tests.saving.cases import cases, members_of, rows, write_zip

DATA = rows(n_classes=2)
FIT = cp.lda("y ~ x + g", DATA)


@pytest.fixture
def path(tmp_path):
    FIT.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Each with its fit and its data."""
    folder, found = tmp_path_factory.mktemp("files"), []
    for name in ("lda", "knn-5", "terms 0", "terms 11", "labels zoned", "counts", "some kernels"):
        fitter, data = cases()[name]
        found.append((folder / name, fit := fitter(data), data))
        fit.save(folder / name, include_rows=True)
    return found


def changed(path, name="model.json", *, seal=True, **entries):
    members = members_of(path)
    members[name] = json.dumps(json.loads(members[name]) | entries).encode()
    return write_zip(path, members, seal=seal)


def as_npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def assert_refused_or_whole(path, fit, data):
    try:
        loaded = cp.load(path)
    except cp.ClassipyError:
        return
    assert str(loaded.summary()) == str(fit.summary())
    assert loaded.predict(data).posterior.equals(fit.predict(data).posterior)


# Places count from the end, where the zip's directory is.
EDITS = st.tuples(
    st.integers(0, 2000) | st.integers(0, 20_000),
    st.sampled_from([None, 0, 1, 10**6]),
    st.binary(max_size=4),
)


@settings(max_examples=300)
@given(which=st.integers(0, 99), edits=st.lists(EDITS, min_size=1, max_size=3))
def test_damaged_bytes(files, which, edits):
    path, fit, data = files[which % len(files)]
    content = bytearray(path.read_bytes())
    for place, n_removed, new in edits:
        start = len(content) - place % (len(content) + 1)
        content[start : start + (len(new) if n_removed is None else n_removed)] = new
    path.with_name("damaged").write_bytes(content)
    assert_refused_or_whole(path.with_name("damaged"), fit, data)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(list(walker.KINDS)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("kind"), inner),
    max_leaves=4,
)


def places_in(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places_in(node[key])


@settings(max_examples=300)
@given(st.data())
def test_changed_values_and_shapes(files, drawn):
    path, fit, data = files[drawn.draw(st.integers(0, len(files) - 1))]
    members = members_of(path)
    name = drawn.draw(st.just("model.json") | st.sampled_from(list(members)))
    if name.endswith(".json"):
        places = list(places_in(document := json.loads(members[name])))
        parent, key = places[drawn.draw(st.integers(0, len(places) - 1))]
        parent[key] = drawn.draw(JSON)
        if drawn.draw(st.booleans()):
            del parent[key]
        members[name] = json.dumps(document).encode()
    else:
        shape = drawn.draw(st.lists(st.integers(0, 4), max_size=3))
        array = np.resize(np.load(io.BytesIO(members[name])), shape)
        members[name] = as_npy(
            array.astype(drawn.draw(st.sampled_from(["f8", "i8", "?", "U3", "O"])))
        )
    assert_refused_or_whole(write_zip(path.with_name("damaged"), members), fit, data)
    # Whoever writes new checksums chooses the numbers, but load still raises nothing else.
    try:
        loaded = cp.load(write_zip(path.with_name("damaged"), members, seal=True))
    except cp.ClassipyError:
        return
    assert type(loaded).__module__.startswith("classipy")


def test_cut_and_foreign_files(path):
    whole = path.read_bytes()
    for content in (b"", whole[:10], whole[:-1], whole[100:], b"y,x\n1,2\n", pickle.dumps(FIT)):
        path.write_bytes(content)
        with pytest.raises(cp.ClassipyError, match=r"cut short|damaged"):
            cp.load(path)
    for members in ({}, {"x.npy": as_npy([1])}, {"manifest.json": "[]"}, {"manifest.json": "{}"}):
        with pytest.raises(cp.ClassipyError, match=r"not one that fit\.save"):
            cp.load(write_zip(path, members))


def test_a_newer_file(path):
    with pytest.raises(cp.ClassipyError, match=r"newer classipy.*version 99"):
        cp.load(changed(path, "manifest.json", seal=False, version=99, sha256=None))


def test_a_changed_number_is_noticed_and_zipping_again_is_not_a_change(path):
    write_zip(path, members_of(path), compression=zipfile.ZIP_DEFLATED)
    assert str(cp.load(path)) == str(FIT)
    with pytest.raises(cp.ClassipyError, match="has changed since it was saved"):
        cp.load(changed(path, seal=False, n_rows=91))


def test_sizes_are_refused_as_declared(path, monkeypatch):
    members = members_of(path)
    padded = members | {"arrays/0.npy": bytes(archive.MAX_INFLATION + 10**6)}
    with pytest.raises(cp.ClassipyError, match="too large"):
        cp.load(write_zip(path, padded, seal=True, compression=zipfile.ZIP_DEFLATED))
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(buffer := io.BytesIO(), header)
    with pytest.raises(cp.ClassipyError, match="its header declares"):
        cp.load(write_zip(path, members | {"arrays/0.npy": buffer.getvalue()}, seal=True))
    write_zip(path, members)
    for limit in ("MAX_JSON_BYTES", "MAX_BYTES"):
        monkeypatch.setattr(archive, limit, 1000)
        for work in (cp.load, FIT.save):
            with pytest.raises(cp.ClassipyError, match="the limit is 1,000"):
                work(path)


@pytest.mark.parametrize("depth", [walker.MAX_DEPTH + 5, 10**6])
def test_deep_nesting(path, depth):
    members = members_of(changed(path, design="here"))
    members["model.json"] = members["model.json"].replace(b'"here"', b"[" * depth + b"]" * depth)
    with pytest.raises(cp.ClassipyError, match=r"nest more than|recursion|Recursion"):
        cp.load(write_zip(path, members, seal=True))


def test_the_deepest_formula_is_within_the_limit(path):
    fit = cp.lm(f"amount ~ {'abs(' * 57}scale(x){')' * 57}", DATA)
    fit.save(path)
    assert cp.load(path).predict(DATA).equals(fit.predict(DATA))


def test_nothing_is_imported_or_unpickled(path, monkeypatch):
    members = members_of(path)
    monkeypatch.setattr(pickle, "load", pytest.fail)
    pickled = members | {"arrays/0.npy": as_npy(np.array([{}], object))}
    with pytest.raises(cp.ClassipyError, match="damaged"):
        cp.load(write_zip(path, pickled, seal=True))
    for entry in ({"kind": "this.s"}, {"kind": "zone", "name": "this"}):
        with pytest.raises(cp.ClassipyError):
            cp.load(changed(write_zip(path, members), design=entry))
    assert "this" not in sys.modules


def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(cp.ClassipyError, match="No space left"):
        cp.qda("y ~ x", DATA).save(path)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


@pytest.mark.skipif(os.name != "posix", reason="modes and links")
def test_permissions_and_links_are_as_for_any_file(path):
    (plain := path.with_name("plain")).write_text("")
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o600)
    (link := path.with_name("link")).symlink_to(path)
    cp.qda("y ~ x", DATA).save(str(link))
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert cp.load(str(path)).formula == "y ~ x"


def test_bad_paths(tmp_path):
    for bad in (tmp_path, tmp_path / "no" / "folder", "", "a\0b", None, 3, io.BytesIO(), "x" * 999):
        for work in (cp.load, FIT.save):
            with pytest.raises(cp.ClassipyError):
                work(bad)
    assert list(tmp_path.iterdir()) == []
