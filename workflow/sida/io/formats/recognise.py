"""What a file holds, told from its content. Its name may be anything, and it may be packed."""

import gzip
import shutil
import tarfile
import tempfile
import zipfile
from contextlib import ExitStack
from pathlib import Path

import h5py

from sida.core.errors import InputError
from sida.core.messages import listed
from sida.io.delimited import opened
from sida.io.locate import unpack

ZARR_MARKS = ("zarr.json", ".zgroup")
HDF5_MARKS = {"mod": "h5mu", "obs": "h5ad", "row_attrs": "loom"}
R_STARTS = (b"X\n\0", b"RDX", b"RDA", b"BZh", b"\xfd7zXZ")
PACKED_STARTS = (b"\x89HDF", b"PK\3\4", b"\x1f\x8b")
HEAD = 512


def _hdf5(path: Path, source: str) -> str:
    with h5py.File(path) as file:
        if found := [kind for key, kind in HDF5_MARKS.items() if key in file]:
            return found[0]
        if any(isinstance(part, h5py.Group) and "barcodes" in part for part in file.values()):
            return "10x_h5"
        raise InputError(
            f"{source}: this HDF5 file holds {listed(file)}, and is no h5ad, h5mu, loom or Cell "
            "Ranger matrix. From R, save the object with saveRDS()."
        )


def recognise(path: Path, source: str, stack: ExitStack) -> tuple[str, Path]:
    """The format, and the path to read it from. What is unpacked lasts as long as `stack`."""

    def scratch() -> Path:
        return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sida-")))

    if path.is_dir():
        if any((path / mark).exists() for mark in ZARR_MARKS):
            return "zarr", path
        inside = [each for each in path.iterdir() if not each.name.startswith((".", "__MACOSX"))]
        return recognise(inside[0], source, stack) if len(inside) == 1 else ("mtx", path)
    if h5py.is_hdf5(path):
        return _hdf5(path, source), path
    with opened(path, "rb") as file:
        head = file.read(HEAD)
        if isinstance(file, gzip.GzipFile) and head.startswith(PACKED_STARTS):
            with (inner := scratch() / path.name.removesuffix(".gz")).open("wb") as plain:
                plain.write(head)
                shutil.copyfileobj(file, plain)
            return recognise(inner, source, stack)
    if head.startswith(b"PK\3\4"):
        with zipfile.ZipFile(path) as zipped:
            names = zipped.namelist()
        if "[Content_Types].xml" in names or all(name.endswith(".npy") for name in names):
            return "table" if "[Content_Types].xml" in names else "npz", path
        return recognise(unpack(path, scratch()), source, stack)
    if head and not head.startswith(R_STARTS[:3]) and tarfile.is_tarfile(path):
        return recognise(unpack(path, scratch()), source, stack)
    if head.startswith(R_STARTS):
        return "r", path
    if b"\0" in head and not head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise InputError(
            f"{source}: is in no format that sida reads, or is damaged. Save it as h5ad."
        )
    return "mtx" if head.startswith(b"%%MatrixMarket") else "table", path
