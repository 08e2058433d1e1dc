"""Judges `summary` and `predict` against jobs that are run again; see docs/accuracy.md."""
