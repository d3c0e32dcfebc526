spank_matfit(8)

# NAME

spank_matfit - the --matfit and --matfit-learn options of sbatch, salloc and srun

# SYNOPSIS

In _plugstack.conf_:

*optional* _PREFIX_*/lib/spank_matfit.so* [_ARGUMENT_...]

# DESCRIPTION

Given *--matfit=*_SPEC_, the plugin runs *matfit request* as the submitting
user, and adds the memory, CPUs, GPUs, time and scratch that it derives to the
request. Options that the user set are kept. A job without the option is not
touched. On compute nodes the plugin only adds the folder of *matfit* to the
end of such a job's PATH.

Given *--matfit-learn*, sbatch lowers the job's memory and time to what the
user's earlier runs of the same script needed. *--matfit-learn=retry* also runs
a job again that was killed for either. See _sizing.md_ in the manual.

It works only with the Slurm release that it was built for. Load it as
*optional*, so that an upgrade of Slurm stops no job.

# ARGUMENTS

*program=*_PATH_
	The matfit to run. The default is _PREFIX/bin/matfit_.

*timeout=*_SECONDS_
	When to give up on it. The default is 15.

*apply=lua*
	Use only SPANK's documented calls, and leave the request to
	_share/matfit/cli_filter.lua_.

# SEE ALSO

*matfit*(1), *spank*(8), and _admin.md_ in the manual.
