/* The CPU as a device: its memory is the host's, and every operation is over when it returns. */
#include "backend/cpu/blas.h"
#include "backend/cpu/operations.h"
#include "backend/cpu/team.h"
#include "base/status.h"

#include <omp.h>
#include <stdio.h>
#include <string.h>

extern const struct backend matfit_backend;

static int open_cpu(int index, struct device **device)
{
    (void)index;
    static struct device cpu = {.ops = &matfit_backend, .is_host = true};
    snprintf(cpu.name, sizeof cpu.name, "OpenBLAS %s", openblas_get_corename());
    cpu.is_serial = !openblas_get_parallel();
    cpu.is_thread_safe = !cpu.is_serial || strstr(openblas_get_config(), "USE_LOCKING");
    *device = &cpu;
    return STATUS_OK;
}

static void set_threads(struct device *device, int threads)
{
    (void)device;
    /* An OpenBLAS built with OpenMP would resize our own teams too. Inside them it is serial. */
    int team = omp_get_max_threads();
    openblas_set_num_threads(threads);
    omp_set_num_threads(team);
    cpu_team_set(1);
}

static void set_team(struct device *device, int threads)
{
    set_threads(device, 1);
    cpu_team_set(device->is_thread_safe ? threads : 1);
}

static struct event record(struct device *device, enum lane lane)
{
    return (struct event){device, lane, 0};
}

static void after(struct device *device, enum lane lane, struct event event)
{
    (void)device, (void)lane, (void)event;
}

static int wait_for(struct device *device, struct event event)
{
    (void)device, (void)event;
    return STATUS_OK;
}

static bool passed(struct device *device, struct event event)
{
    (void)device, (void)event;
    return true;
}

static int finish(struct device *device)
{
    (void)device;
    return STATUS_OK;
}

static void copy(struct device *device, enum lane lane, struct view to, struct view from)
{
    (void)device, (void)lane;
    view_copy(to, from);
}

static void zero(struct device *device, enum lane lane, struct view view)
{
    (void)device, (void)lane;
    view_zero(view);
}

const struct backend matfit_backend = {
    .open = open_cpu,
    .set_threads = set_threads,
    .set_team = set_team,
    .record = record,
    .after = after,
    .wait = wait_for,
    .passed = passed,
    .finish = finish,
    .copy = copy,
    .zero = zero,
    .multiply = cpu_multiply,
    .multiply_all = cpu_multiply_all,
    .solve_triangle = cpu_solve_triangle,
    .lu_panel = cpu_lu_panel,
    .swap_rows = cpu_swap_rows,
    .cholesky_panel = cpu_cholesky_panel,
    .qr_panel = cpu_qr_panel,
    .qr_absorb = cpu_qr_absorb,
};
