"""The docs site. scripts/docs builds it."""

import re
import sys
from pathlib import Path

from sphinx.application import Sphinx

import sida

sys.path.insert(0, str(Path(__file__).parent / "_ext"))

project = "sida"
author = "The sida developers"
release = sida.__version__

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_copybutton",
    "repository_links",
]
exclude_patterns = ["_build", "**/.ipynb_checkpoints"]
templates_path = ["_templates"]
default_role = "literal"
myst_heading_anchors = 4

nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 600
nb_merge_streams = True

autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
napoleon_use_ivar = True

html_theme = "sphinx_book_theme"
html_title = f"sida {release}"
html_theme_options = {"navbar_persistent": [], "use_fullscreen_button": False}
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["site.css"]
copybutton_exclude = ".gp, .go"


def public_signature(app: Sphinx, *arguments: str | None) -> tuple[str | None, str | None]:
    """Without the last arguments, whose names start with an underscore: the command's own."""
    signature, returned = arguments[-2:]
    return signature and re.sub(r", _\w.*", ")", signature), returned


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-signature", public_signature)
