"""From the user's config to one complete set of options for each collection."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from sida.core.errors import InputError
from sida.core.messages import choices
from sida.io.sheet import LISTS
from sida.io.spreadsheet import load_schema
from sida.methods import catalogue

SCHEMA = load_schema("config")
SUMMARY_FOLDER = "summary"
EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d{1,2}")
NUMERIC_KEYS = ("settings", "information", "max_cells", "min_genes", "cells", "repeats")
QUERY_FILES = ("path", *LISTS)
NAMED = ("collections", "queries", "embeddings")
"""The keys under these are the user's own names."""
FULL = "full"
PAPER = "paper"
PAPER_BITS = (0.902, 0.733, 0.931, 0.458, 0.849, 0.670)
"""Pancreas 1 to 6 of Ge et al. 2021."""

Study = dict[str, Any]


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, which YAML would let replace the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<" and key.value in seen:
                raise InputError(
                    f"line {key.start_mark.line + 1}: the key {key.value!r} is there twice. Keep "
                    f"one."
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def load(path: str | Path) -> dict[str, Any]:
    try:
        config = yaml.load(Path(path).read_bytes(), _Loader)
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML. {' '.join(str(error).split())}") from None
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    if not isinstance(config, dict):
        raise InputError(f"{path}: it holds no keys. Start from the config of `sida init`.")
    return config


def _with_numbers(value: Any, numeric: bool = False, named: bool = False) -> Any:
    """YAML 1.1, which Snakemake reads too, takes 1e-3 for text. A name that looks so stays text."""
    if isinstance(value, Mapping):
        return {
            key: _with_numbers(each, numeric or (key in NUMERIC_KEYS and not named), key in NAMED)
            for key, each in value.items()
        }
    if isinstance(value, list):
        return [_with_numbers(each, numeric) for each in value]
    if numeric and isinstance(value, str) and EXPONENT.fullmatch(value):
        return int(number) if (number := float(value)).is_integer() else number
    return value


def _explain(error: ValidationError) -> str:
    where = ".".join(map(str, error.absolute_path)) or "top level"
    rule: Any = error.schema
    if error.validator == "additionalProperties":
        known = list(rule["properties"])
        key = next(str(key) for key in error.instance if key not in known)  # type: ignore[union-attr]
        return f"{where}: unknown key {key!r}. {choices(key, known)}"
    if error.validator == "pattern" and rule["pattern"] == SCHEMA["$defs"]["name"]["pattern"]:
        return f"{where}: {error.instance!r} becomes a file name. Use letters, digits, _ and -."
    quote = " Put a name made of digits in quotes." if "string" in str(rule) else ""
    return f"{where}: {error.message}. {rule.get('description', '')}{quote}".rstrip()


def _overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _overlay(base[key], value) if nested else value
    return merged


def with_settings(collection: Mapping[str, Any], changes: Iterable[str]) -> dict[str, Any]:
    """Each change is KEY=VALUE: a setting of the default method, or a key such as `a.b`."""
    changed = dict(collection)
    for change in changes:
        key, equals, text = map(str.strip, change.partition("="))
        try:
            value = yaml.safe_load(text)
        except yaml.YAMLError:
            equals = ""
        if not equals:
            raise InputError(f"--set {change}: write KEY=VALUE, such as doubt=false or seeds=[0].")
        path = key.split(".")
        if path[0] not in SCHEMA["properties"]["collections"]["additionalProperties"]["properties"]:
            catalogue.method(catalogue.DEFAULT).configured({key: _with_numbers(value, True)})
            path = ["settings", catalogue.DEFAULT, key]
        for name in reversed(path):
            value = {name: value}
        changed = _overlay(changed, value)
    return changed


def _with_defaults(value: Any, rule: Mapping[str, Any]) -> Any:
    if not isinstance(value, Mapping):
        return value
    rules, others = rule.get("properties", {}), rule.get("additionalProperties") or {}
    defaults = {key: child["default"] for key, child in rules.items() if "default" in child}
    return {
        key: _with_defaults(child, rules.get(key, others))
        for key, child in {**defaults, **value}.items()
    }


def _among(chosen: str | Iterable[str], methods: list[str], key: str) -> list[str]:
    if chosen == "all":
        return methods
    if unknown := [name for name in chosen if name not in methods]:
        raise InputError(f"{key} names {unknown[0]!r}, which is not in methods. Add it there.")
    return [name for name in methods if name in chosen]


def levels(requested: Iterable[float | str]) -> dict[str, float | None]:
    """Each split's name and mutual information in bits; None for the whole training set."""
    named: dict[str, float | None] = {}
    for level in requested:
        if level == FULL:
            named[FULL] = None
        elif level == PAPER:
            named |= levels(PAPER_BITS)
        else:
            named[f"mi_{float(level):g}"] = float(level)
    return named


def _settings(holder: Study, names: Iterable[str], step: str = "integrate") -> dict[str, Any]:
    """Of these methods, complete. A name or a setting that cannot be meant is refused."""
    given = holder["settings"]
    return {name: catalogue.method(name, step).configured(given.get(name, {})) for name in names}


def _resolve(study: Study) -> Study:
    """Expand `all`, `{data_dir}` and default settings, and check what a schema cannot."""
    wanted = {catalogue.method(name).name for name in study["methods"]}
    wanted |= {name for name, entry in catalogue.methods().items() if entry.control}
    if study["queries"]:
        wanted.add(catalogue.DEFAULT)
    methods = study["methods"] = [name for name in catalogue.methods() if name in wanted]
    if study["tested_labels"] == "inferred" and catalogue.DEFAULT not in methods:
        raise InputError(f"tested_labels: inferred needs {catalogue.DEFAULT}. Add it to methods.")
    taken = catalogue.methods().keys() | (catalogue.registry().keys() - catalogue.classifiers())
    for name in study["embeddings"]:
        if name in taken:
            raise InputError(f"embeddings: {name!r} is a method's name. Choose another.")
    _settings(study, [*study["settings"], *study["single_seed"]])
    if unknown := sorted(study["threads"].keys() - catalogue.registry().keys()):
        raise InputError(f"threads: {unknown[0]!r} is no method. {choices(unknown[0], wanted)}")
    stage = study["classification"]
    _settings(stage, [*stage["methods"], *stage["settings"]], "classify")
    stage["methods"] = [name for name in catalogue.classifiers() if name in stage["methods"]]
    stage["settings"] = _settings(stage, stage["methods"], "classify")
    stage["information"] = levels(stage["information"])
    aligners = filter(None, (catalogue.registry()[name].aligner for name in stage["methods"]))
    study["settings"] = _settings(study, [*methods, *aligners])
    blind = [name for name, entry in study["embeddings"].items() if not entry["saw_labels"]]
    for key, candidates in (("scoreboard", methods + blind), ("mapping", methods)):
        study[key]["methods"] = _among(study[key]["methods"], candidates, f"{key}.methods")
    study["draw"] = _among(study["draw"], [*methods, *study["embeddings"]], "draw")
    files = [(study, "samples"), (study, "labels"), (study, "orthologues"), (stage, "gene_sets")]
    files += [(own, key) for own in study["queries"].values() for key in QUERY_FILES if key in own]
    for holder, key in files:
        path = holder.get(key)
        holder[key] = path and path.replace("{data_dir}", study["data_dir"])
    return study


def studies(config: Mapping[str, Any], source: str) -> dict[str, Study]:
    """Check a config, reporting every schema problem at once. `source` names it in messages."""
    config = _with_numbers(config)
    if errors := list(Draft202012Validator(SCHEMA).iter_errors(config)):
        raise InputError("\n".join(f"{source}: {_explain(error)}" for error in errors))
    collections = config["collections"]
    if SUMMARY_FOLDER in collections:
        raise InputError(f"{source}: results/{SUMMARY_FOLDER} is taken. Rename that collection.")
    if "only" in config and config["only"] not in collections:
        raise InputError(f"{source}: only must be one of {', '.join(collections)}.")
    if config.get("flat") and len(collections) > 1:
        raise InputError(f"{source}: flat is for one collection. Remove it, or the others.")
    rules = SCHEMA["properties"]
    shared = {"cache": rules["cache"]["default"]} | {
        key: value for key, value in config.items() if key not in ("collections", "only", "flat")
    }
    rule, resolved = rules["collections"]["additionalProperties"], {}
    for name in [config["only"]] if "only" in config else collections:
        try:
            resolved[name] = _resolve(_with_defaults(_overlay(shared, collections[name]), rule))
        except InputError as error:
            raise InputError(f"{source}: collection {name}: {error}") from None
    return resolved
