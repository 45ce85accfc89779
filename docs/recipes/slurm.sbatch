#!/bin/bash
# Usage: sbatch slurm.sbatch python -u train.py
# If the job fails, slurm-JOBID.out ends with the diagnosis of all its tasks, and slurm-JOBID.json holds it as JSON.
# If Slurm itself ended the job, run: tracekb match --slurm JOBID
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --time=04:00:00

exec tracekb run --json "slurm-$SLURM_JOB_ID.json" -- srun --label --kill-on-bad-exit "$@"
