cores: all
rerun-incomplete: true
# The Snakefile takes a lock of its own, which a kill does not leave behind.
nolock: true
# The default solves an integer program before every batch of jobs.
scheduler: greedy
quiet: [rules, host, reason]
