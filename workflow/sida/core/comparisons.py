"""What is tested, as a condition against the baseline or a trend: the samples that take part, and
why the others do not.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.linalg import matrix_rank

from sida.core.design import Design, between_ends
from sida.core.messages import counted, listed

FEWEST_SAMPLES = 2
FEWEST_CELLS = 10
"""Of a type: in a sample, for its genes to count; and in all, for its abundance to be tested."""
FDR = 0.05
INTERCEPT = "1"


def unfit(model: np.ndarray, terms: np.ndarray, contrast: np.ndarray) -> str:
    """Why the contrast of this model's coefficients cannot be tested, or "".

    `terms` names each column. Of confounded ones, a smallest set is named.
    """

    def estimable(used: np.ndarray) -> bool:
        both = np.vstack([model, contrast])[:, used]
        return matrix_rank(both, 1e-7) == matrix_rank(both[:-1], 1e-7)

    used, names = np.ones(len(terms), dtype=bool), dict.fromkeys(terms[terms != INTERCEPT])
    if matrix_rank(model, 1e-7) == len(model):
        return (
            f"{len(model)} samples are too few to fit {listed(names, 10)}, as none is left to show "
            "the noise. Leave out a column"
        )
    if estimable(used):
        return ""
    for name in reversed(list(names)):
        if not contrast[terms == name].any() and not estimable(used & (terms != name)):
            used &= terms != name
            del names[name]
    return (
        f"the effects of {listed(names, 10)} are confounded in these samples. Leave out a column, "
        "or add samples that break the tie"
    )


@dataclass(frozen=True)
class Comparison:
    design: Design
    level: int
    samples: np.ndarray
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, design: Design, level: int) -> "Comparison":
        pair = (design.conditions == level) | (design.conditions == design.baseline)
        return Comparison(design, level, np.flatnonzero(pair))

    @classmethod
    def all_of(cls, design: Design) -> list["Comparison"]:
        """A trend, unless a baseline within it was asked for; or else each pair."""
        if design.scores is not None and design.baseline == design.scores.argmin():
            return [Trend(design, int(design.scores.argmax()), np.arange(len(design.names)))]
        return [cls.of(design, at) for at in range(len(design.levels)) if at != design.baseline]

    @property
    def tested(self) -> np.ndarray:
        """Each sample's value in the column of the model that is tested."""
        return 1.0 * (self.design.conditions[self.samples] == self.level)

    @property
    def treated(self) -> np.ndarray:
        """Which of the two sides each sample is on."""
        return self.tested > 0

    @property
    def sizes(self) -> np.ndarray:
        """The numbers of samples of the baseline and of the condition."""
        return np.bincount(self.treated, minlength=2)

    @property
    def names(self) -> tuple[str, str]:
        """Of the baseline and of the condition."""
        levels, baseline = self.design.levels, self.design.baseline
        return "" if baseline is None else str(levels[baseline]), str(levels[self.level])

    def only(self, usable: np.ndarray, otherwise: str) -> Self:
        """Without the samples of the design that are not `usable`, which a note names."""
        if len(gone := self.design.names[self.samples[~usable[self.samples]]]):
            note = f"Left out, as {otherwise}: {listed(gone, len(gone))}."
            return replace(
                self, samples=self.samples[usable[self.samples]], notes=(*self.notes, note)
            )
        return self

    def _held(self, shares: np.ndarray) -> np.ndarray:
        """Conditions × a batch column's values: how many samples have cells there."""
        own = np.eye(len(self.design.levels))[:, self.design.conditions[self.samples]]
        return own @ (shares[self.samples] > 0)

    def _whole(self) -> "Comparison":
        return self.of(self.design, self.level)

    def balanced(self) -> Self:
        """Within each batch column: a study, kit or donor with one condition takes no part.

        A column is ignored if it coincides with the condition, or pairs only a few samples.
        """
        whole, own, within = self._whole(), self, {}
        for name, values in self.design.covariates.items():
            own = own.only(np.isfinite(values.sum(axis=1)), f"their {name!r} is not known")
        for name, shares in self.design.crossed.items():
            held, usable = whole._held(shares), own._held(shares)
            both = np.count_nonzero(usable, axis=0) > 1
            paired = usable[:, both].sum()
            few_pairs = held.max() == 1 and paired < max(2 * FEWEST_SAMPLES, own.sizes.min())
            coincides = name in self.design.confounded and np.count_nonzero(held, 0).max() < 2
            if not (coincides or few_pairs):
                within[name] = shares
                why = f"the other condition has no usable sample with the same {name!r}"
                own = own.only(shares @ both > 0, why)
        return replace(own, design=replace(self.design, crossed=within))

    def model(self) -> tuple[np.ndarray, list[str]]:
        """An intercept, the `tested` column, and what is adjusted for, which is named."""
        matrix, adjusted = self.design.matrix(self.samples, between_ends(self.tested))
        return np.c_[np.ones(len(matrix)), matrix[:, 1:]], adjusted

    def unfit(self) -> str:
        """A batch column may be left out of the model, but no covariate."""
        if not self.design.covariates:
            return ""
        adjusted = self.model()[1]
        parts = {n: v for n, v in self.design.crossed.items() if n in adjusted}
        columns = [(INTERCEPT, np.ones(len(self.samples))), ("condition", self.tested)]
        for name, values in (*parts.items(), *self.design.covariates.items()):
            columns += [(name, column) for column in values[self.samples].T]
        terms, model = map(np.array, zip(*columns, strict=True))
        return unfit(model.T, terms, np.eye(len(terms))[1])

    def _too_few(self) -> str:
        name, count = self.names[self.sizes.argmin()], counted(self.sizes.min(), "usable sample")
        return f"{name!r} has {count}, and a test needs {FEWEST_SAMPLES}"

    def row(self) -> dict[str, object]:
        """The start of a table's row. A `reason` says why there can be no test."""
        row: dict[str, object] = dict(zip(("baseline", "condition"), self.names, strict=True))
        if self.design.untestable:
            return row | {"reason": self.design.untestable, "notes": ""}
        sizes = self.sizes
        row |= {"baseline_samples": sizes[0], "samples": sizes[1], "notes": " ".join(self.notes)}
        return row | {"reason": self._too_few() if sizes.min() < FEWEST_SAMPLES else self.unfit()}


class Trend(Comparison):
    """A straight line through all conditions. Its change is that from the lowest to the highest."""

    @property
    def tested(self) -> np.ndarray:
        assert self.design.scores is not None
        return self.design.scores[self.design.conditions[self.samples]]

    @property
    def treated(self) -> np.ndarray:
        """The upper half of the values."""
        values, ranks = np.unique(self.tested, return_inverse=True)
        return ranks >= len(values) / 2

    @property
    def names(self) -> tuple[str, str]:
        lowest, highest = super().names
        return lowest, f"trend to {highest}"

    def _whole(self) -> "Trend":
        return replace(self, samples=np.arange(len(self.design.names)))

    def _too_few(self) -> str:
        return f"a trend needs {FEWEST_SAMPLES} usable samples in each half of its values"
