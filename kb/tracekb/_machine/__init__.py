"""Looks at the machine on which a job failed. It only reads, and never runs or imports what a log names."""
