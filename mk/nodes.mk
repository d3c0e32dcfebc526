# Several nodes: a module that is loaded only then, built when MPI is found. `make MPI=` leaves it out.
MPI ?= $(shell pkg-config --exists mpi-c && echo mpi-c)
MPI_CPPFLAGS := $(if $(MPI),$(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(MPI))))
MPI_LIBS := $(if $(MPI),$(shell pkg-config --libs $(MPI)))

OUTSIDE_EXECUTOR += executor/base/mpi/transport.c
TARGETS += $(if $(MPI),$(MODULES)/ranks-mpi.so)
PART_CPPFLAGS += $(MPI_CPPFLAGS)

$(MODULES)/ranks-mpi.so: $(call objects,executor/base/mpi/transport.c)
	@mkdir -p $(@D)
	$(CC) -shared $(ALL_LDFLAGS) -o $@ $^ $(MPI_LIBS)
