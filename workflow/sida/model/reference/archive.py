"""The reference file: a zip of `header.json` and plain `.npy` arrays.

A part is a dataclass whose fields are parts or arrays. Each array names its axes in its
annotation, as `Annotated[np.ndarray, "types genes"]`, and a file must agree on their lengths.
"""

import json
import zipfile
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

import numpy as np

from sida.core.errors import InputError
from sida.core.files import atomic
from sida.version import VERSION

FORMAT = "sida reference"
FORMAT_VERSION = 1
HEADER = "header.json"
TEXT_FIELDS = ("names", "ids")

Part = TypeVar("Part")


def _arrays(part: Any, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for field in fields(part):
        value = getattr(part, field.name)
        if is_dataclass(value):
            yield from _arrays(value, f"{prefix}{field.name}/")
        else:
            yield f"{prefix}{field.name}.npy", np.asarray(value)


def save(part: Any, path: str | Path) -> None:
    header = {"format": FORMAT, "version": FORMAT_VERSION, "written_by": f"sida {VERSION}"}
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as file:
        # A bare ZipInfo has a fixed date, so equal references are equal files.
        file.writestr(zipfile.ZipInfo(HEADER), json.dumps(header))
        for name, array in _arrays(part):
            member = zipfile.ZipInfo(name)
            member.compress_type = zipfile.ZIP_DEFLATED if array.dtype.kind == "U" else 0
            with file.open(member, "w", force_zip64=True) as stream:
                np.save(stream, array, allow_pickle=False)


def _read_array(file: zipfile.ZipFile, name: str, axes: str, sizes: dict[str, int]) -> np.ndarray:
    with file.open(f"{name}.npy") as stream:
        array = np.lib.format.read_array(stream, allow_pickle=False)
        stream.read()  # the checksum is compared at the end of the member
    expected = (sizes.setdefault(*pair) for pair in zip(axes.split(), array.shape, strict=False))
    if array.ndim != len(axes.split()) or array.shape != tuple(expected):
        raise ValueError(f"{name} has the wrong shape")
    is_text = name.endswith(TEXT_FIELDS)
    if array.dtype.kind not in ("U" if is_text else "bif"):
        raise ValueError(f"{name} has the wrong type")
    if not (is_text or np.isfinite(array).all()):
        raise ValueError(f"{name} is not finite")
    return array


def _read_part(file: zipfile.ZipFile, kind: Any, prefix: str, sizes: dict[str, int]) -> Any:
    values = {}
    for name, hint in get_type_hints(kind, include_extras=True).items():
        if is_dataclass(hint):
            values[name] = _read_part(file, hint, f"{prefix}{name}/", sizes)
        elif hint is float:
            values[name] = float(_read_array(file, prefix + name, "", sizes))
        else:
            values[name] = _read_array(file, prefix + name, get_args(hint)[1], sizes)
    return kind(**values)


def load(kind: type[Part], path: str | Path) -> Part:
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file. Save a reference with `sida integrate --model`.")
    try:
        with zipfile.ZipFile(path) as file:
            header = json.loads(file.read(HEADER))
            if header["format"] != FORMAT:
                raise ValueError("its header names another format")
            if header["version"] > FORMAT_VERSION:
                raise InputError(
                    f"{path}: is a reference of format {header['version']}, and this sida reads "
                    f"up to {FORMAT_VERSION}. Upgrade sida, or build the reference again."
                )
            return _read_part(file, kind, "", {})
    except (InputError, PermissionError):
        raise
    except Exception as error:  # zipfile, zlib, json and NumPy each raise several kinds
        raise InputError(
            f"{path}: is damaged, or is not a sida reference ({str(error)[:100]}). Copy it again, "
            "or save one with `sida integrate --model`."
        ) from error
