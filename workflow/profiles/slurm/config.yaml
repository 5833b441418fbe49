# `partwise run CONFIG --profile slurm`. A site's own profile overrides any key of this one.
# The rules compute their threads, memory and time, so there are no default resources here.
executor: slurm
jobs: 100
retries: 2
latency-wait: 60
scheduler: greedy
slurm-init-seconds-before-status-checks: 10
