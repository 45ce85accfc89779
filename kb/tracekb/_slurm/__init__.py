"""What Slurm knows of a job: `tracekb match --slurm`."""
