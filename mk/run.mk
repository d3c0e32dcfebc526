# The long forms of the survival tests; `make test` runs a sample of the first two.
SURVIVAL = PATH="$(abspath $(BUILD))/bin:$$PATH" /usr/bin/python3 -B

.PHONY: test-kill test-faults test-cgroup

test-kill: all test-tools
	$(SURVIVAL) tests/survival/kills.py --kills 100

test-faults: all test-tools
	$(SURVIVAL) tests/survival/faults.py

test-cgroup: all
	contrib/install-packages test cgroup
	tests/cgroup/run $(BUILD)
