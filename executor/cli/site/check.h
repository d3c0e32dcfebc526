/* `matfit site check`: one line for each finding, and under each fault its fix. */
#ifndef MATFIT_CLI_SITE_CHECK_H
#define MATFIT_CLI_SITE_CHECK_H

#include "base/status.h"
#include "plan/site.h"
#include "plan/slurm/cluster.h"

/* Fails when it finds a fault. */
int site_check(const char *site_path);

void finding_good(const char *format, ...) PRINTF_LIKE(1);
void finding_note(const char *format, ...) PRINTF_LIKE(1);
void finding_fault(const char *fix, const char *format, ...) PRINTF_LIKE(2);

void check_users_view(const struct site *site, const struct cluster *cluster);
void check_plugin(const struct cluster *cluster);
void check_this_machine(const struct site *site);

#endif
