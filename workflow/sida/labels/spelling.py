"""What the spelling of labels says about them, before any knowledge of cell types."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

FILLER = frozenset({"cell", "cells"})

SIGNS = {
    **dict.fromkeys(["+", "pos", "positive"], ""),
    **dict.fromkeys(["-", "neg", "negative"], ":negative"),
    **dict.fromkeys(["++", "hi", "high", "bright"], ":high"),
    **dict.fromkeys(["lo", "low", "dim"], ":low"),
}
"""A marker's level stays with it. A plus adds nothing: CD4+ T is CD4 T."""
WORD = re.compile(r"[^\W_]+|(?<=[^\W_])(?:\+\+?|-(?![^\W_])|(?<=\d)-(?=cd\d+[a-z]?[+-]))")
GLUED_SIGN = re.compile(r"(.*\d[a-z]?)(pos|neg|high|hi|bright|low|lo|dim)(cd\d+\w*)?")
UNSIGNED = re.compile(r"\b(cd(?![48]-)\d+[a-z]?)-(?!pos|neg|hi|lo|bright|dim|cd)(?=[a-z])")
"""The dash of "CD16-NK" may be a minus or a hyphen, so it is read as neither."""
LAYERS = re.compile(r"\b(l\d)[-/](\d)")
BINDS_NEXT = frozenset({"non", "not", "to"})
BINDS_LAST = frozenset({"like", "derived", "associated", "specific", "related", "enriched"})
SYMBOLS = str.maketrans(
    {"α": " alpha ", "β": " beta ", "γ": " gamma ", "δ": " delta ", "ε": " epsilon ", "φ": "ph"}
    | {"ϕ": "ph", "−": "-", "–": "-", "ï": "i"}
)


def fold(label: str) -> str:
    """A label without its letter case, and with spaces and underscores alike."""
    return " ".join(label.casefold().replace("_", " ").split())


@cache
def _parts(word: str) -> tuple[str, ...]:
    if glued := GLUED_SIGN.fullmatch(word):
        return (glued[1], glued[2], *(_parts(glued[3]) if glued[3] else ()))
    plural = len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "is", "eas"))
    return (word[:-1] if plural else word,)


def tokens(label: str) -> list[str]:
    """A label's words in order, in lower case and the singular, each marker with its level."""
    text = label.casefold()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(SYMBOLS)
    text = LAYERS.sub(r"\1to\2", UNSIGNED.sub(r"\1dash ", text))
    found: list[str] = []
    for word in WORD.findall(text):
        for part in _parts(word):
            if part in SIGNS and found:
                found[-1] += SIGNS[part]
            else:
                found.append(part)
    return found


def bound(groups: Iterable[Sequence[str]]) -> frozenset[str]:
    """Groups of words as a set, with the order kept where it carries meaning.

    "NK-like T" is {"like nk", "t"}, "T to NK" is {"t", "to nk"}, and "2_1" is {"2 1"}. A final
    "like" is about the whole label.
    """
    done: list[Sequence[str]] = []
    waiting, kept = "", [group for group in groups if group]
    for at, group in enumerate(kept, start=1):
        if group[0] in BINDS_LAST and done:
            start = 0 if at == len(kept) and group[0] == "like" else -1
            done[start:] = [[f"{group[0]} {word}" for words in done[start:] for word in words]]
        elif group[0] in BINDS_NEXT and at < len(kept):
            waiting = f"{group[0]} "
        else:
            done.append([waiting + word for word in group] if waiting else group)
            waiting = ""
    flat = [word for group in done for word in group]
    numbers = " ".join(filter(str.isdigit, flat))
    return frozenset(numbers if word.isdigit() else word for word in flat)


@lru_cache(2**14)
def words(label: str) -> frozenset[str]:
    """Equal for labels that differ only in case, number, separators and meaningless word order."""
    return bound([word] for word in tokens(label) if word not in FILLER) or frozenset([label])


def is_cluster_number(label: str) -> bool:
    """Such a label means something else in each study. An ontology id has seven digits."""
    number = r"(.*:)?(cluster|leiden|louvain|cl|c)?[\s_-]*\d{1,6}([._,]\d+)*"
    return bool(re.fullmatch(number, label.casefold()))
