# Each file in cli/commands/ is a subcommand; main.c gets their names from here.
COMMAND_NAMES := $(sort $(basename $(notdir $(wildcard executor/cli/commands/*.c))))
PART_CPPFLAGS += -DCOMMANDS='$(foreach name,$(COMMAND_NAMES),COMMAND($(name)))'

$(call objects,executor/cli/main.c): executor/cli/commands
