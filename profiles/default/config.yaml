cores: all
rerun-incomplete: true
# The default solves an integer program before every batch of jobs.
scheduler: greedy
quiet: [rules, host, reason]
