# Added to the slurm profile where SLURM keeps no accounts, so that sacct knows no job.
slurm-status-command: squeue
slurm-no-account: true
