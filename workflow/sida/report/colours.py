"""Colours, which the figures share with the page. It needs no matplotlib."""

from collections.abc import Iterable
from colorsys import hsv_to_rgb

from sida.core.cells import UNLABELLED

GREY = "#c8c8c8"
DPI = 200
FIXED = (  # Tableau's twenty, less the greys
    "1f77b4 ff7f0e 2ca02c d62728 9467bd 8c564b e377c2 bcbd22 17becf "
    "aec7e8 ffbb78 98df8a ff9896 c5b0d5 c49c94 f7b6d2 dbdb8d 9edae5"
)


def in_order(names: Iterable[str]) -> dict[str, str]:
    fixed, colours = FIXED.split(), {UNLABELLED: GREY}
    for number, name in enumerate(names):
        further = (number * 0.618034 % 1, (0.95, 0.55)[number % 2], (0.45, 0.95, 0.7)[number % 3])
        code = bytes(round(255 * part) for part in hsv_to_rgb(*further)).hex()
        colours[name] = f"#{fixed[number] if number < len(fixed) else code}"
    return colours


def palette(names: Iterable[str]) -> dict[str, str]:
    """A colour for each name. Give it all of a collection's names, so that figures agree."""
    return in_order(sorted(set(names) - {UNLABELLED}))
