"""The reference file: a zip of `header.json` and plain `.npy` arrays.

`MEMBERS` ties each file member to the attribute that holds it, so attributes can be renamed freely.
Each array names its axes in its annotation, as `Annotated[np.ndarray, "types genes"]`, and a file
must agree on their lengths.
"""

import json
import zipfile
from dataclasses import is_dataclass
from io import BytesIO
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

import numpy as np

from sida.core.errors import InputError
from sida.model.constants import APPLYING
from sida.model.reference.classifier import SCARCITY_TERMS, Classifier
from sida.version import VERSION

FORMAT = "sida reference"
FORMAT_VERSION = 2
HEADER = "header.json"
TEXT_FIELDS = ("names", "ids")

MEMBERS = {
    "space.names": "space/names",
    "space.ids": "space/ids",
    "space.levels": "space/levels",
    "space.modelled": "space/modelled",
    "space.detection": "space/detection",
    "classifier.type_names": "labeller/type_names",
    "classifier.discriminant.means": "labeller/discriminant/means",
    "classifier.discriminant.variances": "labeller/discriminant/variances",
    "classifier.discriminant.factors": "labeller/discriminant/factors",
    "classifier.discriminant.own_factors": "labeller/discriminant/own_factors",
    "classifier.discriminant.noise": "labeller/discriminant/noise",
    "classifier.discriminant.uncertainty": "labeller/discriminant/uncertainty",
    "classifier.log_prior": "labeller/log_prior",
    "classifier.max_detected": "labeller/deep",
    "classifier.weight": "labeller/weight",
    "classifier.confidence_weights": "labeller/confidence_weights",
    "classifier.typical": "labeller/typical",
    "classifier.spread": "labeller/spread",
    "classifier.allowance": "labeller/allowance",
    "classifier.support": "labeller/support",
    "encoder.mean": "encoder/mean",
    "encoder.axes": "encoder/axes",
    "encoder.covariance": "encoder/covariance",
    "encoder.noise": "encoder/noise",
    "encoder.from_axes": "encoder/from_axes",
    "encoder.from_types": "encoder/from_types",
    "encoder.from_products": "encoder/from_products",
    "decoder.batch_names": "decoder/batch_names",
    "decoder.weights": "decoder/weights",
    "decoder.offsets": "decoder/offsets",
    "decoder.departures": "decoder/departures",
    "centroids.centres": "territories/centres",
    "centroids.spreads": "territories/spreads",
    "centroids.responses": "territories/responses",
    "landmarks.embedding": "landmarks/embedding",
    "landmarks.umap": "landmarks/umap",
    "landmarks.islands": "landmarks/islands",
}
FOUNDING = {  # only in an extended reference
    attribute.replace("classifier", "founding"): f"founding/{name}"
    for attribute, name in MEMBERS.items()
    if attribute.startswith("classifier.")
}
IN_HEADER = {
    "classifier.constants": "constants",
    "founding.constants": "constants",
    "origin": "origin",
}

HEADER_OF_VERSION_1 = {
    "origin": {},
    "constants": vars(APPLYING)
    | {  # format 1 left these to the code of its release
        "scale_precision": 100.0,
        "depth_weight": 0.4,
        "angle_weight": 0.2,
        "rival_weight": 0.2,
        "faintness_weight": 1.0,
        "blend_novelty": 0.9,
        "empty_novelty": 10.0,
        "least_error": 1e-4,
        "type_term": 0.3,
        "query_prior_cells": 5.0,
        "umap_neighbours": 9.0,
        "neighbours": 0.0,  # each cell alone, which leaves the neighbourhoods' constants unused
        "known_slope": 0.0,
        "shallow_weight": 0.0,
    },
}

ASSUMED_SUPPORT = 2.0
"""The groups that each type of a format 1 file counts for, when it is extended."""
Part = TypeVar("Part")


def dump(reference: Any) -> bytes:
    header = {"format": FORMAT, "version": FORMAT_VERSION, "written_by": f"sida {VERSION}"}
    header |= {"constants": reference.classifier.constants, "origin": reference.origin}
    with zipfile.ZipFile(written := BytesIO(), "w") as file:
        # A bare ZipInfo has a fixed date, so equal references are equal files.
        file.writestr(zipfile.ZipInfo(HEADER), json.dumps(header, default=vars))
        for attribute, name in (MEMBERS | (FOUNDING if reference.founding else {})).items():
            array = np.asarray(attrgetter(attribute)(reference))
            member = zipfile.ZipInfo(f"{name}.npy")
            member.compress_type = zipfile.ZIP_DEFLATED if array.dtype.kind == "U" else 0
            with file.open(member, "w", force_zip64=True) as stream:
                np.save(stream, array, allow_pickle=False)
    return written.getvalue()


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


def _new_since_version_1(sizes: dict[str, int]) -> dict[str, Any]:
    """What format 1 lacks, with the values under which it answers as it did."""
    types, dimensions = sizes.get("types", 0), sizes.get("dimensions", 0)
    return {
        "space.detection": np.zeros(sizes["measured"], dtype=np.float32),
        "classifier.allowance": 0.0,
        "classifier.support": np.full(types, ASSUMED_SUPPORT),
        "encoder.from_products": np.zeros((types, dimensions), dtype=np.float32),
        "centroids.responses": np.zeros((types, 0, dimensions), dtype=np.float32),
        "landmarks.islands": np.zeros((types, 3)),
    }


def _read(file: zipfile.ZipFile, header: dict[str, Any], kind: Any) -> Any:
    sizes: dict[str, int] = {}
    members = MEMBERS | FOUNDING

    def read(attribute: str, hint: Any) -> Any:
        if attribute in IN_HEADER:
            saved = header[IN_HEADER[attribute]]
            if isinstance(hint, type) and is_dataclass(hint):  # none may take today's value
                return hint(**{name: float(saved[name]) for name in get_type_hints(hint)})
            return dict(saved)
        if attribute == "founding":
            if not any(name.startswith("founding/") for name in file.namelist()):
                return None
            hint, genes = Classifier, sizes["genes"]
            sizes.clear()
            sizes["genes"] = genes
        if header["version"] == 1 and sizes and attribute in (new := _new_since_version_1(sizes)):
            return new[attribute]
        if hint is float:
            return float(_read_array(file, members[attribute], "", sizes))
        if attribute in members:
            array = _read_array(file, members[attribute], get_args(hint)[1], sizes)
            padded = header["version"] == 1 and attribute.endswith("confidence_weights")
            return np.pad(array, (0, SCARCITY_TERMS)) if padded else array
        hints = get_type_hints(hint, include_extras=True).items()
        return hint(**{name: read(f"{attribute}.{name}".lstrip("."), h) for name, h in hints})

    return read("", kind)


def load(kind: type[Part], path: str | Path | BytesIO) -> Part:
    if not (isinstance(path, BytesIO) or Path(path).is_file()):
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
            if header["version"] == 1:
                header |= HEADER_OF_VERSION_1
            return _read(file, header, kind)
    except (InputError, PermissionError):
        raise
    except Exception as error:  # zipfile, zlib, json and NumPy each raise several kinds
        raise InputError(
            f"{path}: is damaged, or is not a sida reference ({str(error)[:100]}). Copy it again, "
            "or save one with `sida integrate --model`."
        ) from error
