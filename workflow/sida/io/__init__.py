"""Reading and writing files: matrices, sample sheets, tables and downloads."""
