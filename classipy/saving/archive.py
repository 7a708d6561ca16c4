"""The zip file: a manifest with the version and checksums, one JSON document, and arrays."""

import hashlib
import io
import json
import math
import os
import secrets
import shutil
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from classipy.errors import ClassipyError

FORMAT, VERSION = "classipy model", 1
MANIFEST, DOCUMENT = "manifest.json", "model.json"
MAX_BYTES = 8 * 2**30
MAX_JSON_BYTES = 64 * 2**20
MAX_INFLATION = 16 * 2**20
"""How far the members may unpack beyond the file's own size. `write` does not compress."""
ARRAY_KINDS = "fiub"

Array = NDArray[Any]


def write(stream: IO[bytes], document: Any, arrays: Mapping[str, Array]) -> None:
    """The same model gives the same bytes, since the members carry no date."""
    digests = {}
    with zipfile.ZipFile(stream, "w") as archive:

        def add(name: str, content: bytes | memoryview) -> None:
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, content)
            digests[name] = hashlib.sha256(content).hexdigest()

        add(DOCUMENT, json.dumps(document, allow_nan=False, separators=(",", ":")).encode())
        for name, array in arrays.items():
            buffer = io.BytesIO()
            npy.write_array(buffer, array, version=(1, 0), allow_pickle=False)
            add(name, buffer.getbuffer())
        manifest = {"format": FORMAT, "version": VERSION, "sha256": digests}
        add(MANIFEST, json.dumps(manifest, indent=1).encode())


@contextmanager
def opened(path: Path) -> Iterator[tuple[Any, Callable[[str], Array]]]:
    """The document, and a function that reads an array by name, once all checksums hold."""
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise ClassipyError(f"It has {size:,} bytes, and the limit is {MAX_BYTES:,}.")
    if not zipfile.is_zipfile(path):
        raise ClassipyError(
            "It was not written by fit.save(), or it was cut short. Copy it again, or if it is a "
            "pickle, read it with the version of classipy that made it."
        )
    with zipfile.ZipFile(path) as archive:
        digests = _manifest(archive, size)["sha256"]
        if sorted(archive.namelist()) != sorted([*digests, MANIFEST]):
            raise ValueError("its members are not those that the manifest lists")
        for name, digest in digests.items():
            with archive.open(name) as member:
                if hashlib.file_digest(member, "sha256").hexdigest() != digest:  # type: ignore[call-overload]
                    raise ValueError(f"{name[:40]} has changed since it was saved")
        yield _json(archive, DOCUMENT), cache(partial(_array, archive))


def _manifest(archive: zipfile.ZipFile, size: int) -> Any:
    members = archive.infolist()
    unpacked = sum(member.file_size for member in members)
    if unpacked > size + MAX_INFLATION:
        raise ClassipyError(
            f"Its {size:,} bytes would unpack to {unpacked:,}, which is too large: the limit is "
            f"{MAX_INFLATION:,} more than the file. Use the file as fit.save() wrote it."
        )
    # Other methods of compression can unpack to far more than they declare.
    plain = all(m.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members)
    manifest = _json(archive, MANIFEST) if plain and MANIFEST in archive.namelist() else None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise ClassipyError("It is a zip file, but not one that fit.save() wrote.")
    version = manifest["version"]
    if type(version) is not int or version < 1:
        raise ValueError("its format version is not a positive whole number")
    if version > VERSION:
        raise ClassipyError(
            f"A newer classipy saved it, in format version {version}, and this one reads up to "
            f"version {VERSION}. Upgrade classipy."
        )
    return manifest


def _json(archive: zipfile.ZipFile, name: str) -> Any:
    size = archive.getinfo(name).file_size
    if size > MAX_JSON_BYTES:
        raise ClassipyError(f"Its {name} has {size:,} bytes, and the limit is {MAX_JSON_BYTES:,}.")
    with archive.open(name) as member:
        return json.loads(member.read(size))


def _array(archive: zipfile.ZipFile, name: str) -> Array:
    """The header is held against the member's size before anything is allocated."""
    with archive.open(name) as member:
        npy.read_magic(member)
        shape, _, dtype = npy.read_array_header_1_0(member)
        left = archive.getinfo(name).file_size - member.tell()
        if dtype.kind not in ARRAY_KINDS or math.prod(shape) * dtype.itemsize != left:
            raise ValueError(f"{name[:40]} does not hold the numbers that its header declares")
        member.seek(0)
        return np.asarray(npy.read_array(member, allow_pickle=False))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An empty file beside `path`, which takes its place only if the block succeeds."""
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    draft.touch(exist_ok=False)
    try:
        if path.exists():
            shutil.copymode(path, draft)
        yield draft
        with draft.open("ab") as stream:
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
