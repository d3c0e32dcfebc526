.PHONY: test-slurm

test-slurm: all test-tools
	MATFIT_BUILD="$(abspath $(BUILD))" contrib/sandbox/run bats tests/slurm
