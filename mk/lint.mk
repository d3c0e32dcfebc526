# `make lint` checks every file under version control; LINT_FILES names fewer.
.SECONDEXPANSION:
LINT_FILES ?= $(shell git ls-files)
# The analyzer's default depth takes a quarter of an hour on one core; LINT_DEPTH= restores it.
LINT_DEPTH ?= -Xclang -analyzer-config -Xclang max-nodes=8000
LINT_VENV := $(BUILD)/lint-venv
LINT_C = $(filter %.c %.h %.cpp %.cu,$(LINT_FILES))
LINT_PYTHON = $(filter %.py,$(LINT_FILES))
LINT_TYPED = $(filter contrib/% tests/bench/% tests/lint/%,$(LINT_PYTHON))
LINT_SHELL = $(filter %.sh %.bash %.bats,$(LINT_FILES)) \
	$(shell awk 'FNR == 1 && /^#!.*[\/ ](ba)?sh$$/ { print FILENAME } { nextfile }' \
		$(filter-out %.sh %.bash %.bats,$(LINT_FILES)) /dev/null)
# A C file that another includes is checked there.
LINT_INCLUDED = $(addprefix executor/,$(shell sed -n 's/^#include "\(.*\.c\)"/\1/p' \
	$(shell git ls-files '*.c')))
LINT_TIDY = $(filter-out $(LINT_INCLUDED) $(if $(PARQUET),,$(PARQUET_SOURCE)), \
	$(filter %.c %.cpp,$(LINT_FILES)))

.PHONY: lint lint-layers lint-format lint-tidy lint-shell lint-python

lint: lint-layers lint-format lint-tidy lint-shell lint-python

lint-layers:
	@/usr/bin/python3 -B tests/lint/layers.py

lint-format:
	$(if $(LINT_FILES),,$(error no files to check; outside a git checkout, set LINT_FILES))
	@$(if $(LINT_C),clang-format --dry-run --Werror $(LINT_C))

lint-tidy: $$(addprefix tidy/,$$(LINT_TIDY))

tidy/%: FORCE
	@output=$$(clang-tidy --quiet $* -- $(ALL_CPPFLAGS) $(LINT_CPPFLAGS) $(LINT_DEPTH) -fopenmp \
		-std=$(if $(filter %.cpp,$*),c++17,c11) $(if $(filter $(PARQUET_SOURCE),$*),$(PARQUET_FLAGS)) \
		2>&1) || { echo "$$output"; exit 1; }

.PHONY: FORCE
FORCE:

lint-shell:
	@$(if $(strip $(LINT_SHELL)),shellcheck --external-sources --source-path=SCRIPTDIR $(LINT_SHELL))

lint-python: $$(if $$(LINT_PYTHON),$(LINT_VENV)/ready)
	@$(if $(LINT_PYTHON),$(LINT_VENV)/bin/ruff check --quiet $(LINT_PYTHON))
	@$(if $(LINT_PYTHON),$(LINT_VENV)/bin/ruff format --quiet --diff $(LINT_PYTHON))
	@$(if $(LINT_TYPED),$(LINT_VENV)/bin/mypy --no-error-summary --cache-dir $(BUILD)/mypy $(LINT_TYPED))

# Debian 12 has no ruff.
$(LINT_VENV)/ready:
	/usr/bin/python3 -m venv $(LINT_VENV)
	$(LINT_VENV)/bin/pip install --quiet ruff==0.6.9 mypy==1.11.2
	@touch $@
