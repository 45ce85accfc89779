"""Stage 7: the findings of all logs to the job's processes, and how each of them ended."""
