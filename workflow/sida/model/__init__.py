"""sida_plus, which takes labels as evidence. docs/model.md has its equations.

`fit` is the entry. Nothing is imported here, so that mapping can use single parts cheaply.
"""
