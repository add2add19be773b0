"""From data sets as they were read to cells with shared genes and linear values."""
