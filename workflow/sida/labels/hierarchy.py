"""The hierarchy of types, and the SIDA paper's rule for labels of mixed depth."""

from collections.abc import Iterable, Mapping

import numpy as np

from sida.core.errors import InputError


def lineage(label: str, parents: Mapping[str, str]) -> list[str]:
    """The label, its parent, and so on up to the coarsest type."""
    line = [label]
    while (parent := parents.get(line[-1])) and parent != line[-1]:
        if parent in line:
            circle = " > ".join([*line, parent])
            raise InputError(f"the parents run in a circle ({circle}). Remove one of them.")
        line.append(parent)
    return line


def coarsest_used(used: Iterable[str], parents: Mapping[str, str]) -> dict[str, str]:
    """For each label in use, its coarsest ancestor that is in use too, or itself."""
    names = set(used)
    return {name: [up for up in lineage(name, parents) if up in names][-1] for name in names}


def collapse(labels: np.ndarray, parents: Mapping[str, str]) -> np.ndarray:
    """Collapse subtypes to the coarsest level that any batch uses."""
    names, codes = np.unique(labels, return_inverse=True)
    coarse = coarsest_used(names.tolist(), parents)
    return np.array([coarse[name] for name in names.tolist()], dtype=str)[codes]
