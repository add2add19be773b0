"""From a place named in the sheet to a path on this machine."""

import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from sida.core.errors import InputError
from sida.core.messages import listed
from sida.io.download import cached_path, verify
from sida.io.sheet import Location


@contextmanager
def located(place: Location, data_dir: str | Path, cache: str | Path | None) -> Iterator[Path]:
    """The verified file or folder. A member of an archive exists for this block only."""
    if not place.is_url:
        path = place.under(data_dir)
    elif cache is None:
        raise InputError(f"{place}: a URL works in a sample sheet only. Download the file first.")
    else:
        path = cached_path(place.address, cache)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    verify(path, place.checksum, str(path))
    if place.member is None:
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="sida-") as folder:
        yield unpack(path, Path(folder), place)


def unpack(path: Path, folder: Path, place: Location | None = None) -> Path:
    """The member of a zip or tar archive that `place` names, or else all of it."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            inner, names = _select(zipped.namelist(), place)
            zipped.extractall(folder, names)
    else:
        with tarfile.open(path) as tarred:
            inner, names = _select(tarred.getnames(), place)
            # Plain files only, each kept inside the folder: Python 3.11.3 has no filter for that.
            for member in tarred:
                if data := member.name in names and member.isfile() and tarred.extractfile(member):
                    target = _inside(folder, PurePosixPath(member.name))
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with target.open("wb") as file:
                        shutil.copyfileobj(data, file)
    if not _inside(folder, inner).exists():
        raise InputError(
            f"{place}: this member is a link, or empty. Name the file that it stands for."
        )
    return _inside(folder, inner)


def _inside(folder: Path, member: PurePosixPath) -> Path:
    own = Path(member)  # which on Windows may have a drive, or backslashes
    return folder.joinpath(*(part for part in own.parts if part not in (own.anchor, "..")))


def _select(names: list[str], place: Location | None) -> tuple[PurePosixPath, set[str]]:
    """The one file or folder whose path ends as the member's does, and the entries it needs."""
    if place is None:
        return PurePosixPath(), set(names)
    wanted = PurePosixPath(str(place.member)).parts
    paths = {name: PurePosixPath(name) for name in names if not name.startswith("__MACOSX")}
    every = {part for path in paths.values() for part in (path, *path.parents)}
    found = [path for path in every if path.parts[-len(wanted) :] == wanted]
    found = [path for path in found if path.parts == wanted] or found
    if len(found) != 1:
        raise InputError(
            f"{place.address}: {len(found)} members match {place.member!r}. Name one of "
            f"{listed(sorted(found) or names, 10)}."
        )
    # A Matrix Market file needs the lists that lie beside it.
    top = found[0].parent if ".mtx" in found[0].suffixes else found[0]
    return found[0], {name for name, path in paths.items() if path.is_relative_to(top)}
