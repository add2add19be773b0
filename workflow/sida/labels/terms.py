"""What a label means, as a term of the Cell Ontology. No answer is better than a wrong one."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import pandas as pd

from sida.labels.ontology import ID, at_or_above, ontology
from sida.labels.shorthand import ANYWHERE, Words, shorthand
from sida.labels.spelling import fold, is_cluster_number

EITHER = re.compile(
    r"(?<![+-])/(?!\d)|&|(?<!\d) \+ |[\s_](?:or|and)[\s_]|(?<=\bT)[\s_-]?(?=NK)", re.IGNORECASE
)
MARKER = re.compile(r"[^\W_]+(?=\+)|[A-Z]{4,}")
NOUN = re.compile(r"(?<![^\W_])([tb])[\s_-]?(?:cell|lymphocyte)")
BRACKETS = re.compile(r"\(([^()]*)\)")
ABBREVIATION = re.compile(r"(?!.*[a-z]{4})|\S{1,5}$")
SOURCES = ("shorthand", "name", "synonym")
LEAST_HINTS = 2


@dataclass(frozen=True)
class Meaning:
    term: str = ""
    rest: Words = frozenset()
    """The words that the term does not account for. With any, the label is narrower than it."""
    evidence: str = "no match"
    parts: frozenset[str] = frozenset()
    """The terms that a label such as "T/NK" joins."""


class Name(NamedTuple):
    words: Words
    term: str
    source: int
    """A position in `SOURCES`: the first is trusted most."""
    tissue: str = ANYWHERE


@cache
def _index() -> tuple[dict[str, list[Name]], Words]:
    """Every name of a term, filed under its rarest word; and all their words."""
    known, short = ontology(), shorthand()
    plain = {term: name for term, name in known.names.items() if "(" not in name}
    names = [Name(short.words(name), term, 1) for term, name in plain.items()]
    uses = Counter(word for name in names for word in name.words)
    for term in plain.keys() & known.synonyms:
        for text in known.synonyms[term]:
            # One word that other terms use too, as in "alpha cell", is a name only in its organ.
            unsafe = ABBREVIATION.match(text) or text.count("-like") > plain[term].count("-like")
            words = frozenset() if unsafe else short.words(text)
            if len(words) > 1 or not any(map(uses.get, words)):
                names.append(Name(words, term, 2))
    names = [
        name
        for name in names  # "B 1" is a cluster of B cells more often than it is the B-1 cell
        if len(name.words) == 1 or any(len(word) > 1 for word in name.words)
    ]
    names += [Name(words, term, 0, tissue) for words, term, tissue in short.types]
    index = defaultdict(list)
    for name in set(names):
        index[min(name.words, key=uses.__getitem__)].append(name)
    return dict(index), frozenset().union(*(name.words for name in names))


@cache
def _lineage(term: str) -> set[str]:
    return at_or_above(term, ontology().parents)


def _shared(terms: Collection[str]) -> str:
    """The finest type that holds all of `terms`: one of them, or an ancestor that readers know."""
    ups = shorthand().parents
    common = set.intersection(*map(_lineage, terms)) & {*terms, *shorthand().ancestors}
    common = common.difference(*(_lineage(term) - {term} for term in common))
    return max(sorted(common), key=lambda term: len(at_or_above(term, ups)), default="")


def _is_word(word: str) -> bool:
    """Whether it might name a type, as a state, a number and a marker such as CD4 do not."""
    return word.isalpha() and word not in shorthand().lists["state"]


def _matches(words: Words, text: str, tissue: str) -> list[Name]:
    """The names that `words` hold, without those that a fuller or more trusted one outdoes."""
    lists, vague = shorthand().lists, shorthand().vague
    within = words | shorthand().implied.get(tissue, frozenset())
    markers = {marker.casefold() for marker in MARKER.findall(text)}
    adjectives = shorthand().adjectives - set(map(frozenset, NOUN.findall(text.casefold())))
    firm: list[Name] = []
    loose: list[Name] = []
    for name in (name for word in within for name in _index()[0].get(word, ())):
        own, rest = name.words & words, words - name.words
        if not name.words <= within or name.tissue not in (ANYWHERE, tissue):
            continue
        if (
            rest & lists["other"]
            or all(map(str.isdigit, own))
            or (name.source and (own <= lists["state"] or own in vague))
        ):
            continue
        # A synonym of one word, or with a number that may be a cluster's, must be the whole label.
        weak = name.source == 2 and (len(own) == 1 or any(map(str.isdigit, own)))
        if not weak and own not in adjectives:
            firm.append(name)
        elif not any(_is_word(word) or {word} in adjectives for word in rest - markers):
            loose.append(name)

    def doubt(name: Name) -> tuple[int, int, bool]:
        return len(name.words - words), name.source, not name.tissue

    fuller = [name for name in loose if all(name.words & words > n.words & words for n in firm)]
    found = fuller or firm
    return [
        name
        for name in found
        if not any(
            (own := name.words & words) < (theirs := other.words & words)
            or (own == theirs and doubt(other) < doubt(name))
            for other in found
        )
    ]


def _read(text: str, tissue: str) -> Meaning:
    """A label that names one type."""
    words = shorthand().words(text, tissue, _index()[1])
    found = _matches(words, text, tissue)
    finest = [
        name
        for name in found
        if not any(name.term in _lineage(other.term) - {other.term} for other in found)
        or any(name.words & words == other.words & words for other in found if other != name)
    ]
    # Of readings that share a word, both are true: take the one that says more.
    said = {
        n: {w for w in n.words & words - shorthand().lists["state"] if not w.isdigit()}
        for n in finest
    }
    finest = [
        n for n in said if not any(said[n] & s and len(s) > len(said[n]) for s in said.values())
    ]
    if not finest or not (term := _shared({name.term for name in finest})):
        return Meaning(rest=words, evidence="several readings" if finest else "no match")
    used = [name for name in found if name.term in _lineage(term)]
    rest = words.difference(*(name.words for name in used))
    if term not in {name.term for name in finest}:
        each = sorted(word for name in finest for word in name.words)
        parts = frozenset(name.term for name in finest if each == sorted(words))
        return Meaning(term, rest, "what its readings share", parts)
    best = min((name for name in used if name.term == term), key=lambda name: name.source)
    evidence = f"{SOURCES[best.source]}: {' '.join(sorted(words - rest))}"
    evidence += f", in {tissue}" if best.tissue or best.words - words else ""
    return Meaning(term, rest, evidence + (f"; narrowed by {', '.join(sorted(rest))}" * bool(rest)))


def _joined(parts: list[Meaning], words: Words, evidence: str) -> Meaning:
    terms = {part.term for part in parts}
    if not all(terms) or not (term := _shared(terms)):
        return Meaning(rest=words, evidence="several readings" if any(terms) else "no match")
    if whole := [part for part in parts if part.term == term and not part.rest]:
        return whole[0]
    return Meaning(term, words, evidence, frozenset(part.term for part in parts if not part.rest))


@cache
def _meaning(label: str, tissue: str) -> Meaning:
    if term := ontology().find(label):
        return Meaning(term, evidence="id" if ID.search(label) else "name")
    if is_cluster_number(label):
        return Meaning(rest=frozenset([fold(label)]), evidence="cluster number")
    for remark in BRACKETS.finditer(label):  # "B (pancreas)" says where B cells were found
        if len(place := tissues_of((), remark[1])) == 1:
            found = _meaning(label.replace(remark[0], " "), *place)
            return replace(found, rest=found.rest | shorthand().words(remark[1]))
    whole, texts = _read(label, tissue), EITHER.split(label)
    if len(texts) == 1:
        return whole
    parts = [_read(text, tissue) for text in texts]
    if whole.term and not whole.rest and (len(parts) > 2 or not all(part.term for part in parts)):
        return whole
    first, last = texts[0].split()[:-1], texts[-1].split()[1:]  # "naive/memory B" shares its B
    parts = [
        part if part.term else _read(" ".join([*first, text, *last]), tissue)
        for part, text in zip(parts, texts, strict=True)
    ]
    return _joined(parts, shorthand().words(label, tissue, _index()[1]), "what its parts share")


def tissues_of(labels: Iterable[str], tissue: str | None = None) -> list[str]:
    """The shorthand's names for `tissue`; if it has none, those that several labels point to."""
    short = shorthand()
    said = short.words(tissue or "")
    if named := sorted({name for words, name in short.tissues if words <= said}):
        return named
    known = _index()[1]
    seen = {short.words(label, known=known) for label in labels}
    seen |= {frozenset(filter(_is_word, words)) for words in seen}
    votes = Counter(name for words, name in set(short.hints) if words in seen)
    found = {name for name, count in votes.items() if count >= LEAST_HINTS}
    return sorted(found - {"blood"} or found)  # every organ has blood cells


def meaning(label: str, tissues: Collection[str] = ()) -> Meaning:
    """In several tissues, what the readings that depend on a tissue share."""
    if len(tissues) == 1:
        return _meaning(label, *tissues)
    plain = _meaning(label, ANYWHERE)
    readings = {(m.term, m.rest): m for m in (_meaning(label, tissue) for tissue in tissues)}
    special = [plain] * bool(plain.term) + [
        one
        for one in readings.values()
        if one.term and plain.term not in _lineage(one.term) and not any(map(_is_word, one.rest))
    ]
    if len(special) < 2:
        return special[0] if special else plain
    return replace(_joined(special, plain.rest, "what its readings share"), parts=frozenset())


def meanings(labels: Iterable[str], tissues: Collection[str]) -> dict[str, Meaning]:
    """Of one study's labels, which explain each other.

    Beside an "A", "B" and "T" are only letters. Beside "SPP1+Mac", "SPP1-Mac" has a minus.
    """
    texts = set(labels)
    lettered = not texts.isdisjoint("Aa")
    return {
        text: Meaning(rest=frozenset([fold(text)]), evidence="a letter")
        if lettered and len(text) == 1
        else meaning(text.replace("-", "- ") if text.replace("-", "+") in texts else text, tissues)
        for text in texts
    }


def terms(labels: Iterable[str], tissue: str | None = None) -> pd.DataFrame:
    """The Cell Ontology term of each label, found offline.

    A state such as "B activated" gets the term of its type. A label that is unknown, or ambiguous,
    gets none.

    Parameters
    ----------
    labels
        The labels of one study: names, shorthand or ontology ids.
    tissue
        Tells an islet's "alpha" from a retina's. By default the labels may settle it.

    Returns
    -------
    DataFrame
        A row for each label, in order: `term` (an id, or missing), its `name`, and `evidence`.

    Examples
    --------
    >>> sida.terms(["B lymphocytes", "cd4naive"])["term"].tolist()
    ['CL:0000236', 'CL:0000895']
    """
    given = pd.Index([labels] if isinstance(labels, str) else list(labels), name="label")
    texts = ["" if pd.isna(label) else str(label) for label in given]
    found = meanings(texts, tissues_of(set(texts), tissue))
    rows = [
        (found[text].term or None, ontology().names.get(found[text].term), found[text].evidence)
        for text in texts
    ]
    return pd.DataFrame(rows, given, ["term", "name", "evidence"])
