matfit-mail(1)

# NAME

matfit-mail - put a job's review in Slurm's mail

# DESCRIPTION

@HELP matfit-mail@

If the review fails, the mail goes without it.

# SEE ALSO

*matfit-seff*(1), *slurm.conf*(5)
