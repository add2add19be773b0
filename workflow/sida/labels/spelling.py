"""What the spelling of two labels says about them."""

import re

FILLER = frozenset({"cell", "cells"})
ANOTHER_TYPE = frozenset({"like", "pre", "pro", "precursor", "progenitor"})
WORD = re.compile(r"[^\W_]+(?:-(?![^\W_]))?")
"""A trailing minus belongs to its word, since CD4- is not CD4; a plus adds nothing."""


def words(label: str) -> frozenset[str]:
    """A label's words, whatever their order, case, number and separators."""
    found = set(WORD.findall(label.casefold()))
    singular = (word.removesuffix("s") if len(word) > 3 else word for word in found - FILLER)
    return frozenset(singular) or frozenset([label])


def narrows(label: str, coarse: str) -> bool:
    """Whether `label` reads as a kind of `coarse`: "activated B" does, and "B-like" does not."""
    return words(coarse) < words(label) and not (words(label) - words(coarse)) & ANOTHER_TYPE


def is_cluster_number(label: str) -> bool:
    """Such a label means something else in each study."""
    return bool(re.fullmatch(r"(cluster|cl|c)?[\s_-]*\d+", label.casefold()))


def markers_clash(one: str, other: str) -> bool:
    """Whether both name CD markers, and no marker in common, as CD4 T and CD8 T do."""
    left, right = (set(re.findall(r"cd(\d+)", label.casefold())) for label in (one, other))
    return bool(left and right and not left & right)
