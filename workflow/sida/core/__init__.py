"""What every other package builds on: cells, errors, files, groups and neighbours."""
