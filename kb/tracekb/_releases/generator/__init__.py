"""Writes the tables from the libraries' published files, without running their code. `make releases` runs it."""
