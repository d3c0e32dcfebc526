/* `matfit site check`: one line for each finding, and under each fault its fix. */
#ifndef MATFIT_CLI_SITE_CHECK_H
#define MATFIT_CLI_SITE_CHECK_H

#include "base/status.h"
#include "plan/site.h"
#include "plan/slurm/cluster.h"

/* Fails when it finds a fault. */
int site_check(const char *site_path);

void finding(const char *verdict, const char *fix, const char *format, ...) PRINTF_LIKE(3);
#define finding_good(...) finding("ok", NULL, __VA_ARGS__)
#define finding_note(...) finding("note", NULL, __VA_ARGS__)
#define finding_fault(fix, ...) finding("FAULT", fix, __VA_ARGS__)

void check_users_view(const struct site *site, const struct cluster *cluster);
void check_plugin(const struct cluster *cluster);
void check_this_machine(const struct site *site);

#endif
