"""Stage 8: a job's history to one diagnosis."""
