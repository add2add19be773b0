"""What only the user knows about the cells, as the ontology terms that CELLxGENE asks for."""

import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from functools import cache, reduce
from pathlib import Path

import pandas as pd

from sida.core.columns import MISSING, as_text, column, constant, recode
from sida.core.errors import InputError, refusing, warn
from sida.core.findings import Findings
from sida.core.messages import choices, listed, option
from sida.export import FIELDS
from sida.export.tables import names
from sida.io.readers import read_cell_table
from sida.labels.ontology import ontology

UNKNOWN = {"unknown": "unknown"}
CHOICES = {
    "tissue_type": {n: n for n in ("tissue", "organoid", "primary cell culture", "cell line")},
    "suspension": {"cell": "cell", "nucleus": "nucleus", "na": "na"},
    "sex": {"PATO:0000383": "female", "PATO:0000384": "male", "PATO:0001340": "hermaphrodite"},
    "primary": {"yes": "yes", "no": "no"},
}
ALIASES = {"f": "female", "m": "male", "healthy": "normal", "true": "yes", "false": "no"}
ALIASES |= {"cells": "cell", "nuclei": "nucleus"}
OF_DONOR = ("donor", "sex", "stage", "ethnicity")
"""A cell line has none of these."""
AMBIGUOUS = ("stage", "primary")
"""An atlas's columns of these names may be about a tumour."""
SEVERAL = " || "


@cache
def _key(text: str) -> str:
    """10X 3’ v3 is 10x 3' v3, and 45 years is the 45-year-old stage."""
    plain = re.sub(r"[\W_]", "", re.sub(r"(?<=year|week|onth)s\b", "", text.casefold()))
    return re.sub("(?<=.)(old)?(stage)?$", "", ALIASES.get(plain, plain))


def _allowed(field: str, species: str, tissue_type: str) -> dict[str, str]:
    if field == "tissue" and tissue_type == "primary cell culture":
        return ontology().names
    known = CHOICES.get(field) or names(f"{species}_stage" if field == "stage" else field)
    more = {"PATO:0000461": "normal", "MONDO:0021178": "injury"} if field == "disease" else {}
    return known | more | (UNKNOWN if field in OF_DONOR else {})


def _terms(field: str, texts: set[str], species: str, tissue_type: str) -> dict[str, str]:
    if field == "donor":
        return {text: "unknown" if text == "na" else text for text in texts}
    if field == "tissue" and tissue_type == "cell line":
        allowed = {text: text for text in texts if re.fullmatch(r"CVCL_\w{4}", text)}
    else:
        allowed = _allowed(field, species, tissue_type)
    term_of = {_key(text): term for term, name in allowed.items() for text in (name, term)}
    several = field in ("disease", "ethnicity")
    parts = {text: text.split(SEVERAL.strip()) if several else [text] for text in texts}
    if wrong := sorted(
        {p.strip() for own in parts.values() for p in own if _key(p) not in term_of}
    ):
        near = get_close_matches(wrong[0], allowed.values(), n=5, cutoff=0.5)
        fix = f"Nearest to the first: {listed(near)}. " if near else ""
        raise InputError(
            f"{option(field)}: there is no column or term {listed(wrong, 10)}. {fix}"
            f"Give {FIELDS[field][1]}. A table (--metadata) can translate a column's words."
        )
    return {t: SEVERAL.join(sorted({term_of[_key(p)] for p in own})) for t, own in parts.items()}


def _by_cell(path: Path, obs: pd.DataFrame) -> pd.DataFrame:
    """The table's row for each cell, by the table's first column."""
    with refusing(path):
        table = read_cell_table(path, str(path)).drop_duplicates()
    key, rows = str(table.columns[0]), pd.Index(as_text(table.iloc[:, 0]), dtype=object)
    groups = column(obs, key, f"{path} starts with a column that the atlas lacks", "cell")
    if not rows.is_unique:
        raise InputError(f"{path}: there are two rows for {listed(rows[rows.duplicated()])}.")
    strays = [
        name for name in table.columns[1:] if not any(_columns(table[[name]], f) for f in FIELDS)
    ]
    if strays := [*strays, *rows.difference(groups.categories)]:
        warn([f"{path}: {listed(strays)} is no option, or no cell's {key}, and is not used."])
    return table.set_axis(rows).reindex(groups.astype(object))


def _columns(frame: pd.DataFrame, field: str, unread: Collection[str] = ()) -> list[pd.Categorical]:
    """Those named as the option or as in the schema, the surest last."""
    schema = FIELDS[field][0]
    keys = [_key(name) for name in (field, schema.removesuffix("_ontology_term_id"), schema)]
    named = {_key(str(name)): values for name, values in frame.items()}
    return [as_text(named[key]) for key in keys if key in named and key not in unread]


def _answers(field: str, text: str, obs: pd.DataFrame, table: pd.DataFrame) -> pd.Series:
    """Each cell's, or "". The table outranks the option's `text`, and that the atlas's columns."""
    is_column = text.casefold() in map(str.casefold, obs) and text not in CHOICES.get(field, ())
    if field == "donor" and text and not is_column and get_close_matches(text, obs, cutoff=0.8):
        raise InputError(f"--donor: there is no column {text!r}. {choices(text, obs)}")
    given = column(obs, text, "the atlas", field) if is_column else constant(text, len(obs))
    sources = [*_columns(obs, field, AMBIGUOUS), given, *_columns(table, field)]
    texts = (pd.Series(recode(values, MISSING), dtype=object) for values in sources)
    return reduce(lambda old, new: new.where(new != "", old), texts)


def described(
    obs: pd.DataFrame, given: Mapping[str, str], species: str, found: Findings
) -> dict[str, pd.Series]:
    """The schema's columns."""
    table = _by_cell(Path(given["metadata"]), obs) if "metadata" in given else pd.DataFrame()
    answers, asked = {"tissue_type": pd.Series("", range(len(obs)))}, []
    for field, (_, what) in FIELDS.items():
        texts = _answers(field, given.get(field, "").strip(), obs, table)
        kinds = answers["tissue_type"]
        absent = (kinds == "cell line") & (field in OF_DONOR)
        absent |= field == "ethnicity" and species != "human"
        if len(blank := obs.index[(texts == "") & ~absent]):
            some = f" (missing for {listed(blank, 1)})" if len(blank) < len(obs) else ""
            asked.append(f"\n    {option(field):<14} {what}{some}")
        with found.collecting():
            for kind, own in texts[(texts != "") & ~absent].groupby(kinds):
                texts[own.index] = own.map(_terms(field, set(own), species, str(kind)))
        answers[field] = texts.mask(absent, "na")
    if asked:
        found.errors.append(
            "CELLxGENE needs what only you know. Give each as a value, as a column's name, or in a "
            "table (--metadata FILE) that starts with a column such as batch or dataset:"
            + "".join(asked)
        )
    answers["primary"] = answers["primary"] == "yes"
    return {FIELDS[field][0]: values for field, values in answers.items()}
