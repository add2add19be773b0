"""Holding labels out, fitting a method on the rest, and scoring it."""
