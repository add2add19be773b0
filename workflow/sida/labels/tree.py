"""One short tree over a collection's labels, from what they mean and from the label table."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from sida.core.cells import Cells
from sida.labels.hierarchy import lineage
from sida.labels.ontology import at_or_above, ontology
from sida.labels.shorthand import ANYWHERE, Words, shorthand
from sida.labels.spelling import is_cluster_number, words
from sida.labels.terms import Meaning, meanings, tissues_of

Use = tuple[str, str]
"""A study and one of its labels."""
TABLE = "\0table"
"""The label table, as one more study that uses its types side by side."""


class Key(NamedTuple):
    """Equal for labels that are one node."""

    term: str
    rest: Words = frozenset()
    study: str | None = None
    """Set for a number, which means nothing to other studies."""
    spelling: Words = frozenset()
    """Set for labels that read alike, but which a study or the table tells apart."""


@dataclass(frozen=True)
class Tree:
    nodes: dict[Use, str]
    """The node of every (study, label)."""
    parents: dict[str, str]
    """Every node's parent, or "" at the top."""
    terms: dict[str, str]
    """The ontology id of each node that has its own."""
    open_within: dict[str, str] = field(default_factory=dict)
    """For each node whose name is not fully understood: the node that it lies under, or ""."""
    users: dict[str, set[str]] = field(default_factory=dict)
    """The studies that use each node, `TABLE` among them."""

    @property
    def unplaced(self) -> frozenset[str]:
        """The nodes whose names say nothing about where they lie."""
        return frozenset(node for node, within in self.open_within.items() if not within)

    @cached_property
    def labels(self) -> dict[str, str]:
        """The label of each node whose name has a study added, as in "3 (donor 1)"."""
        pairs = self.nodes.items()
        return {node: label for (_, label), node in pairs if node.startswith(f"{label} (")}

    def is_declared(self, node: str) -> bool:
        """Whether the label table names it."""
        return TABLE in self.users.get(node, ())

    def merged(self, into: Mapping[str, str]) -> tuple["Tree", dict[str, str]]:
        """With each of these nodes taken into another or itself; and the new name of each.

        Two studies' "3" are then called "3" and "3 (2)".
        """
        labels = {node: label for node, label in self.labels.items() if node != label}
        uses, plain = Counter(set(into.values()) - labels.keys()), {}
        for node in filter(labels.__contains__, dict.fromkeys(into.values())):
            uses[label := labels[node]] += 1
            plain[node] = f"{label} ({uses[label]})" if uses[label] > 1 else label
        new = {node: node for node in ("", *self.parents)}
        new |= {node: plain.get(name, name) for node, name in into.items()}
        parents, within = (
            {new[node]: new[up] for node, up in links.items() if into.get(node, node) == node}
            for links in (self.parents, self.open_within)
        )
        nodes = {use: new[node] for use, node in self.nodes.items()}
        return Tree(nodes, parents, {new[n]: term for n, term in self.terms.items()}, within), new

    def may_be_same(self, a: str, b: str) -> bool:
        """Whether expression is allowed to merge two nodes."""
        if a == b:
            return True
        opposed = _opposed(self.labels.get(a, a), self.labels.get(b, b))
        if opposed or self.users.get(a, set()) & self.users.get(b, set()):
            return False
        lines = {node: [*lineage(node, self.parents)[1:], ""] for node in (a, b)}
        if a in lines[b] or b in lines[a]:
            return False
        return self.open_within.get(a) in lines[b] or self.open_within.get(b) in lines[a]


@lru_cache(2**14)
def _senses(name: str) -> dict[str, str]:
    return {word.split()[-1].partition(":")[0]: word for word in words(name) if word.strip()}


def _opposed(a: str, b: str) -> bool:
    """Whether two names have a word in different senses, as CD24 high and low, or X and non-X."""
    first, second = _senses(a), _senses(b)
    return any(first[stem] != second[stem] for stem in first.keys() & second)


def _is_another(rest: Words) -> bool:
    """Whether words say what a type is not, as in "Mono-like", "non-T" and "DC precursor"."""
    other = {"like", "non", "not", *shorthand().lists["other"]}
    return any(word.split(" ")[0] in other for word in rest)


def _read(
    uses: Collection[Use], terms: Mapping[str, str], tissue: str | None
) -> tuple[dict[Use, Meaning], dict[Use, Key]]:
    """Each use's meaning, in the tissue that its study's labels point to, or else all labels do."""
    labels = defaultdict(set)
    for study, label in uses:
        labels[study].add(label)
    anywhere = tissues_of({label for _, label in uses}, tissue)
    same, found, keys, done = shorthand().same, {}, {}, {}
    for study, own in labels.items():
        if (text := frozenset(own)) not in done:
            tissues = tissues_of(own, tissue) or anywhere
            done[text] = tissues, meanings(own, tissues)
        tissues, read = done[text]
        for label, one in read.items():
            if label in terms:
                one = Meaning(terms[label], frozenset() if terms[label] else words(label))
            only = tissues[0] if len(tissues) == 1 else ANYWHERE
            term = same.get((one.term, only)) or same.get((one.term, ANYWHERE), one.term)
            numbered = is_cluster_number(label) or (
                one.term
                and not one.parts
                and any(is_cluster_number(w.split()[0]) for w in one.rest)
            )
            found[study, label] = one
            rest = one.rest if term or one.rest else words(label)
            keys[study, label] = Key(term, rest, study if numbered and study != TABLE else None)
    for study, label in uses:  # a type of the table is one type, whoever uses it
        if (TABLE, label) in keys:
            found[study, label], keys[study, label] = found[TABLE, label], keys[TABLE, label]
    return found, keys


def _part(found: Mapping[Use, Meaning], keys: dict[Use, Key]) -> None:
    """Give their own keys to labels that read alike, if some study uses them side by side."""
    together = defaultdict(list)
    for (study, label), key in keys.items():
        together[study, key].append(label)
    apart = {}
    for (study, key), labels in sorted(together.items(), key=lambda item: item[0][0], reverse=True):
        spelled = {n: frozenset([n]) if study == TABLE else words(n) for n in labels}
        if len(set(spelled.values())) > 1:
            own = Counter(found[study, label].term for label in labels)
            for label in labels:
                term = found[study, label].term
                plain = term and (own[term] == 1 or label == ontology().names[term])
                spelling = frozenset() if plain else spelled[label]
                apart[key, label] = key._replace(term=term, spelling=spelling)
    keys |= {use: apart.get((key, use[1]), key) for use, key in keys.items()}


def _names(keys: Mapping[Use, Key], counts: Mapping[Use, int]) -> dict[Key, str]:
    """The table's name, or else the commonest spelling; with a study, if that is not unique."""
    votes: dict[Key, Counter[str]] = defaultdict(Counter)
    for use, key in keys.items():
        votes[key][use[1]] += counts.get(use, 0)
    names = {
        key: min(own, key=lambda label: ((TABLE, label) not in keys, -own[label], label))
        for key, own in votes.items()
    }
    first = {(keys[use], use[1]): use[0] for use in sorted(keys, reverse=True)}
    repeats = Counter(names.values())
    return {k: n if repeats[n] == 1 else f"{n} ({first[k, n]})" for k, n in names.items()}


def _above(
    found: Mapping[Use, Meaning], keys: Mapping[Use, Key], given: Mapping[Key, Key]
) -> dict[Key, set[Key]]:
    """All that lies at or above each label's key, and above each of those."""
    same, ups = shorthand().same, shorthand().parents
    graph: dict[Key, set[Key]] = defaultdict(set)
    for use, key in keys.items():
        if key.term:
            graph[key].add(Key(key.term))
            for term in at_or_above(key.term, ups):
                graph[Key(term)].update(map(Key, ups.get(term, ())))
        for part in found[use].parts:
            graph[Key(same.get((part, ANYWHERE), part))].add(key)
    for parent in {up for key in given for up in lineage(key, given)[1:] if not up.term}:
        below = [key for key in given if key.term and parent in lineage(key, given)]
        shared = [at_or_above(key, graph) - {key} for key in below]
        graph[parent] = set.intersection(*shared) if shared else set()
    return {key: at_or_above(key, graph) for key in {*graph, *keys.values()}.union(*graph.values())}


def _link(
    shown: set[Key],
    names: Mapping[Key, str],
    above: Mapping[Key, set[Key]],
    given: dict[Key, Key],
    tops: set[Key],
) -> dict[Key, Key]:
    """Each key's parent: the table's, or else the lowest above it that says most about lineage."""
    usual, links = set(map(Key, shorthand().ancestors)), dict(given)
    order = {key: (key.term, bool(key.rest), names.get(key, "")) for key in shown}
    for key in sorted(shown - given.keys() - tops, key=order.__getitem__):
        free = {up for up in above[key] & shown if key not in lineage(up, links)}
        if lowest := free.difference(*(above[up] - {up} for up in free)) or free:
            links[key] = max(
                lowest, key=lambda up: (len(above[up] & usual), up in usual, order[up])
            )
    return links


def build_tree(
    counts: Mapping[Use, int],
    parents: Mapping[str, str] | None = None,
    declared: Collection[str] = (),
    terms: Mapping[str, str] | None = None,
    tissue: str | None = None,
) -> Tree:
    """The tree over labels with these numbers of cells, by (study, label).

    `parents`, `declared` and `terms` are the label table's. Only its rows for these labels and
    their ancestors count. A parent of "" puts a type at the top.
    """
    parents, terms = parents or {}, terms or {}
    lines = [lineage(label, parents) for label in {label for _, label in counts}]
    listed = {name for line in lines if len(line) > 1 or line[0] in declared for name in line}
    tree = _tree(counts, listed, parents, terms, tissue)
    added = tree.parents.keys() - tree.users.keys()
    their_terms = {tree.terms[node] for node in added & tree.terms.keys()}
    if more := [name for name in declared if name in added or terms.get(name) in their_terms]:
        listed.update(*(lineage(name, parents) for name in more))
        return _tree(counts, listed, parents, terms, tissue)
    return tree


def _tree(
    counts: Mapping[Use, int],
    listed: set[str],
    parents: Mapping[str, str],
    terms: Mapping[str, str],
    tissue: str | None,
) -> Tree:
    found, keys = _read([*counts, *((TABLE, name) for name in listed)], terms, tissue)
    _part(found, keys)
    names = _names(keys, counts)
    given = {
        keys[TABLE, n]: keys[TABLE, parents[n]] for n in listed if parents.get(n, n) not in ("", n)
    }
    above, tops = (
        _above(found, keys, given),
        {keys[TABLE, n] for n in listed if parents.get(n) == ""},
    )

    # An ancestor that no label names stays if it joins branches, or is the type of a state.
    usual = set(map(Key, shorthand().ancestors)) & above.keys()
    types = {Key(key.term) for key in names if key.term}
    links = _link(names.keys() | types | usual, names, above, given, tops)
    paths = [lineage(key, links) for key in names]
    branches = Counter(up for _, up in {step for path in paths for step in pairwise(path)})
    joining = {key for key, count in branches.items() if count > 1}
    for key in sorted((types | joining.difference(usual.intersection(*paths))) - names.keys()):
        name = ontology().names[key.term]
        names[key] = f"{name} ({key.term})" if name in names.values() else name
    links = _link(set(names), names, above, given, tops)

    above_node = {name: names[links[key]] if key in links else "" for key, name in names.items()}
    users = defaultdict(set)
    for (study, _), key in keys.items():
        users[names[key]].add(study)
    own_terms = defaultdict(set)
    for use, key in keys.items():
        own_terms[key].add(found[use].term)
    states, mixtures = shorthand().lists["state"], {keys[u] for u in keys if found[u].parts}
    return Tree(
        {use: names[keys[use]] for use in sorted(counts)},
        dict(sorted(above_node.items())),
        {
            name: min(own_terms[key]) if len(own_terms[key]) == 1 else key.term
            for key, name in names.items()
            if key.term and not key.rest
        },
        {
            name: above_node[name]
            for key, name in names.items()
            if not (key.term and key.rest <= states)
            and not (_is_another(key.rest) or key in mixtures or key in given.values())
        },
        dict(users),
    )


def untold(term: str, others: Collection[str]) -> str:
    """The broadest usual ancestor that a term only qualifies, and that holds no `others`."""
    names, ups = ontology().names, shorthand().parents
    taken = set().union(*(at_or_above(other, ups) for other in others))
    free = (at_or_above(term, ups) - {term} - taken).intersection(shorthand().ancestors)
    plainer = [up for up in free if set(names[up].split()) < set(names[term].split())]
    return min(plainer, key=lambda up: (len(names[up]), up), default="")


def studies_of(cells: Cells) -> pd.Series:
    """Whose label each cell has: its study's, or else its batch's."""
    return cells.obs["study" if "study" in cells.obs else "batch"]


def tree_of(cells: Cells) -> Tree:
    """The tree over the labels that these cells have."""
    codes, studies = pd.factorize(studies_of(cells))
    sizes = pd.DataFrame({"study": codes, "label": cells.label_codes}).value_counts()
    counts = {
        (str(studies[study]), str(cells.types[label])): int(size)
        for (study, label), size in sizes.items()
        if label >= 0
    }
    return build_tree(counts, cells.parents, cells.declared, cells.terms, cells.tissue)
