"""The largest inputs that are accepted. Each is far above real use."""

BATCHES = 2_000
TYPES = 2_000
TABLE_ROWS = 200_000
"""Rows of a sample sheet, label table or orthologue table."""
TABLE_BYTES = 20_000_000
CONDITIONS = 50
SCOREBOARD_CELLS = 50_000
"""No refusal: past this many cells, the scoreboard's own fits are of a sample."""
