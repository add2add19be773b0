"""Supervised integration that keeps the structure within types. See docs/sida-plus.md.

`method` is the entry. Nothing is imported here, so that mapping can use single parts cheaply.
"""
