# Installing and packaging. Programs find their modules from their own place, so the layout under
# PREFIX is fixed.
PREFIX ?= /usr/local
ROOT = $(DESTDIR)$(PREFIX)
MAN_PAGES := $(patsubst docs/man/%.scd,$(BUILD)/man/%,$(wildcard docs/man/*.scd))
SLURM_RELEASE = $(shell echo SLURM_VERSION_NUMBER | \
	$(CC) $(SLURM_INCLUDE) -E -P -include slurm/slurm_version.h - 2>/dev/null | tail -n 1 | \
	{ read -r number && printf '%d.%02d' $$((number >> 16)) $$((number >> 8 & 255)); })

# A module belongs to the part that it is named for. A login node needs only the core.
built_modules = $(filter $(MODULES)/%,$(TARGETS))
modules_named = $(foreach module,$(built_modules),$(if $(findstring $(1),$(notdir $(module))),$(module)))
MODULES_cuda = $(strip $(call modules_named,cuda))
MODULES_mpi = $(filter-out $(MODULES_cuda),$(call modules_named,mpi))
MODULES_parquet = $(strip $(call modules_named,parquet))
MODULES_core = $(filter-out $(MODULES_cuda) $(MODULES_mpi) $(MODULES_parquet),$(built_modules))
OPTIONAL_PARTS = $(if $(HAS_SLURM),plugin) $(foreach part,cuda mpi parquet,$(if $(MODULES_$(part)),$(part)))

# $(call install_template,FROM,TO)
install_template = sed 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' $(1) | \
	install -D -m 644 /dev/stdin "$(ROOT)/$(2)"

.PHONY: man install install-core install-plugin install-cuda install-mpi install-parquet uninstall deb rpm dist

man: $(if $(SCDOC),$(MAN_PAGES))

$(BUILD)/man/%: docs/man/%.scd $(BUILD)/bin/matfit | all
	@mkdir -p $(@D)
	contrib/packaging/expand-man $(BUILD)/bin <$< >$@.scd
	$(SCDOC) <$@.scd >$@

.SECONDEXPANSION:
install: install-core $$(addprefix install-,$$(OPTIONAL_PARTS))

install-core: all man
	install -D -t "$(ROOT)/bin" $(BUILD)/bin/matfit $(filter $(BUILD)/bin/%,$(TARGETS))
	install -D -t "$(ROOT)/lib/matfit" $(MODULES_core)
ifneq ($(SCDOC),)
	install -D -m 644 -t "$(ROOT)/share/man/man1" $(filter %.1,$(MAN_PAGES))
	install -D -m 644 -t "$(ROOT)/share/man/man8" $(filter %.8,$(MAN_PAGES))
endif
	install -D -m 644 -t "$(ROOT)/share/doc/matfit" LICENSE $(wildcard README.md docs/*.md)
	install -D -m 644 -t "$(ROOT)/share/matfit/specs" $(wildcard specs/*.*)
	install -D -m 644 contrib/completion/matfit.bash "$(ROOT)/share/bash-completion/completions/matfit"
	ln -sf matfit "$(ROOT)/share/bash-completion/completions/matfit-seff"
	$(call install_template,contrib/packaging/modulefile.lua,share/matfit/modulefiles/matfit/$(VERSION).lua)
	$(call install_template,contrib/lua/job_submit.lua,share/matfit/job_submit.lua)

install-plugin: plugin
	install -D -t "$(ROOT)/lib" $(PLUGIN)
	$(call install_template,contrib/packaging/matfit.conf,share/matfit/matfit.conf)
	$(call install_template,contrib/lua/cli_filter.lua,share/matfit/cli_filter.lua)

install-cuda install-mpi: install-%: all
	install -D -t "$(ROOT)/lib/matfit" $(MODULES_$*)

# An Arrow from ARROW_PREFIX goes with the helper: those of its libraries that the helper loads.
install-parquet: all
	install -D -t "$(ROOT)/lib/matfit" $(MODULES_parquet)
	ldd $(MODULES_parquet) | sed -n 's|.* => \(.*/lib/matfit/arrow/.*\) (0x.*|\1|p' | \
		xargs -r -d '\n' install -D -m 644 -t "$(ROOT)/lib/matfit/arrow"

uninstall:
	rm -rf $(addprefix "$(ROOT)"/,bin/matfit $(patsubst $(BUILD)/%,%,$(HOOK_PROGRAMS)) \
		lib/spank_matfit.so lib/matfit share/matfit share/doc/matfit \
		share/bash-completion/completions/matfit share/bash-completion/completions/matfit-seff \
		$(foreach page,$(notdir $(MAN_PAGES)),share/man/man$(subst .,,$(suffix $(page)))/$(page)))

DEB_FOLDER ?= $(BUILD)/deb
deb: all man
	rm -rf $(addprefix "$(DEB_FOLDER)"/,core plugin cuda mpi parquet)
	set -e; for part in core $(OPTIONAL_PARTS); do \
		$(MAKE) install-$$part PREFIX=/usr DESTDIR="$(DEB_FOLDER)/$$part"; done
	contrib/packaging/make-deb $(VERSION) "$(SLURM_RELEASE)" "$(DEB_FOLDER)"

dist:
	mkdir -p $(BUILD)
	git archive --prefix=matfit-$(VERSION)/ -o $(BUILD)/matfit-$(VERSION).tar.gz HEAD

# Builds the last commit afresh, with the distribution's own flags.
RPM_MAKE_FLAGS = NVCC=$(NVCC) SLURM_PREFIX=$(SLURM_PREFIX) ARROW_PREFIX=$(abspath $(ARROW_PREFIX))
rpm: dist
	install -D -m 644 -t $(BUILD)/rpm/SOURCES $(BUILD)/matfit-$(VERSION).tar.gz
	MAKEFLAGS= rpmbuild -bb contrib/packaging/matfit.spec $(addprefix --with ,$(OPTIONAL_PARTS)) \
		--define '_topdir $(abspath $(BUILD))/rpm' --define 'matfit_version $(VERSION)' \
		--define 'slurm_release $(or $(SLURM_RELEASE),none)' \
		--define 'matfit_flags $(RPM_MAKE_FLAGS)' $(RPMBUILD_FLAGS)
