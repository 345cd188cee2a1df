# Snakemake reads this for every run in this folder.
rerun-incomplete: true
scheduler: greedy # the default solver takes longer to choose a job than many jobs take to run
