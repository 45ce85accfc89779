"""The job's Python environment: what is installed, what that requires, and the command that mends it."""
