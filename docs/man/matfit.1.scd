matfit(1)

# NAME

matfit - size, run and account matrix jobs: MultiLogReg, LU and QR

# SYNOPSIS

*matfit* _COMMAND_ [_ARGUMENT_...]

# DESCRIPTION

A job is a YAML spec that says what to compute. matfit works out what that
needs, asks Slurm for it, runs in chunks inside the allocation, and records how
well the allocation was used. A batch script needs only:

```
#!/bin/bash
#SBATCH --matfit=job.yaml
exec matfit run
```

Sizes are Slurm's: K, M, G and T, in powers of 1024.

# COMMANDS

@COMMANDS@

# EXIT STATUS

*0*
	Done.

*1*
	The system failed: disk, GPU, MPI or Slurm.

*2*
	Bad spec, input or usage.

*3*
	The job does not fit. The message names the minimum.

*4*
	Numerical failure: singular or rank deficient.

*75*
	Stopped at a checkpoint. The same command resumes.

# ENVIRONMENT

*MATFIT_SITE*
	The site file. Without it: _etc/matfit/site.yaml_ under the installation's
	prefix, then _/etc/matfit/site.yaml_.

*MATFIT_CACHE*
	Where node shapes are remembered. Without it: _~/.cache/matfit_.

# SEE ALSO

*matfit-seff*(1), *spank_matfit*(8), *sbatch*(1), and the manual in
_share/doc/matfit_ under the installation's prefix.
