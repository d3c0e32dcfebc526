help([[matfit sizes, runs and accounts matrix jobs on Slurm. Start with: matfit --help]])
whatis("Name: matfit")
whatis("Version: @VERSION@")
whatis("Description: MultiLogReg, LU and QR inside a derived Slurm allocation")

prepend_path("PATH", "@PREFIX@/bin")
prepend_path("MANPATH", "@PREFIX@/share/man")
