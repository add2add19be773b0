"""The sample sheet. The Snakefile imports this, so it needs neither pandas nor numpy."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sida.core import limits
from sida.core.errors import InputError
from sida.io.beside import read_with
from sida.io.spreadsheet import Row, load_schema, read_rows

MEMBER = "::"
URL = re.compile(r"(https?|ftp)://", re.IGNORECASE)
CONSTANTS = ("batch", "condition")
"""Each is given either for the whole data set, or as a column of its cells."""
LISTS = ("cell_table", "genes", "barcodes")
READING = ("format", "orientation", *LISTS)
"""The columns that say how to read a matrix. A command and a query name them alike."""
CHECKSUM_COLUMNS = {"path": "checksum"} | {name: f"{name}_checksum" for name in LISTS}


def several(names: str | Sequence[str] | None, present: Iterable[str] = ()) -> list[str]:
    """A sheet parts columns by "|", which may also be in the name of one that is `present`."""
    if isinstance(names, str):
        parts = [names] if names in present else names.split("|")
        names = list(filter(None, map(str.strip, parts)))
    return list(dict.fromkeys(names or ()))


@dataclass(frozen=True)
class Location:
    """A file, folder or URL, or something inside an archive there."""

    address: str
    member: str | None = None
    checksum: str | None = None
    """`algorithm:hex`, of the file at `address`."""

    @classmethod
    def parse(cls, text: str, checksum: str | None = None) -> "Location":
        address, _, member = text.partition(MEMBER)
        if checksum:
            digits = checksum.rpartition(":")[2].lower()
            checksum = f"{'sha256' if len(digits) == 64 else 'md5'}:{digits}"
        return cls(address, member or None, checksum)

    def __str__(self) -> str:
        return f"{self.address}{MEMBER}{self.member}" if self.member else self.address

    @property
    def is_url(self) -> bool:
        return bool(URL.match(self.address))

    def under(self, data_dir: str | Path) -> Path:
        home = self.address.startswith("~/")
        return Path.home() / self.address[2:] if home else Path(data_dir) / self.address


@dataclass(frozen=True)
class Dataset:
    """One row of the sheet. samples.schema.yaml describes each field."""

    name: str
    path: Location
    cell_table: Location | None = None
    genes: Location | None = None
    barcodes: Location | None = None
    format: str | None = None
    slot: str | None = None
    values: str = "auto"
    orientation: str = "auto"
    batch_column: str | Sequence[str] | None = None
    batch: str | None = None
    label_column: str | None = None
    unlabelled: str = ""
    condition_column: str | None = None
    condition: str | None = None
    sample_column: str | None = None
    study_column: str | None = None
    covariate_column: str | Sequence[str] | None = None
    keep: str | None = None
    name_pattern: str | None = None
    gene_column: str | None = None
    gene_id_column: str | None = None
    gene_case: str = "as_given"
    orthologues: str | None = None
    cell_id_column: str | None = None
    note: str = ""

    @property
    def source(self) -> str:
        """How messages name it."""
        return self.name if self.name == str(self.path) else f"{self.name} ({self.path})"

    @property
    def cell_columns(self) -> list[str]:
        """All the columns of the cells that the row names."""
        named = self.label_column, self.condition_column, self.sample_column, self.study_column
        return [*several(self.batch_column), *several(self.covariate_column), *filter(None, named)]

    @property
    def locations(self) -> list[Location]:
        return [place for place in (self.path, self.cell_table, self.genes, self.barcodes) if place]


def parse_samples(path: str | Path) -> tuple[list[Dataset], list[str]]:
    """The sound rows, and a message for each problem with the others."""
    rows, problems = read_rows(Path(path), load_schema("samples"))
    if len(rows) > limits.BATCHES:
        raise InputError(f"{path}: {len(rows):,} data sets; the limit is {limits.BATCHES:,}.")
    datasets: dict[str, Dataset] = {}
    for row in rows:
        name = row.fields["dataset"]
        if name in datasets:
            problems.append(f"{row.where}: another row is named {name!r} too. Rename one.")
        elif twice := [key for key in CONSTANTS if {key, f"{key}_column"} <= row.fields.keys()]:
            problems.append(
                f"{row.where}: both {twice[0]} and {twice[0]}_column are given. Keep one."
            )
        else:
            datasets[name] = _dataset(row)
    return list(datasets.values()), problems


def _dataset(row: Row) -> Dataset:
    fields: dict = dict(row.fields)
    for column, checksum_column in CHECKSUM_COLUMNS.items():
        checksum = fields.pop(checksum_column, None)
        if column in fields:
            fields[column] = Location.parse(fields[column], checksum)
    return Dataset(name=fields.pop("dataset"), **fields)


def remote_files(datasets: Iterable[Dataset]) -> list[Location]:
    """Each URL that the rows name, once for each checksum given for it."""
    places = (place for dataset in datasets for place in dataset.locations if place.is_url)
    return list(dict.fromkeys(Location(place.address, None, place.checksum) for place in places))


def local_files(datasets: Iterable[Dataset], data_dir: str | Path = ".") -> list[Path]:
    """Each local file or folder that the rows name, with the lists beside a matrix."""
    places = (place for dataset in datasets for place in dataset.locations if not place.is_url)
    return list(
        dict.fromkeys(path for place in places for path in read_with(place.under(data_dir)))
    )
