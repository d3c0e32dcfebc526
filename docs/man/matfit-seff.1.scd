matfit-seff(1)

# NAME

matfit-seff - review how well Slurm jobs used their allocations

# DESCRIPTION

@HELP matfit-seff@

It reads Slurm's accounting, where *matfit run* leaves one line in each job's
Comment. _review.md_ in the manual explains each figure.

# SEE ALSO

*matfit*(1), *sacct*(1)
