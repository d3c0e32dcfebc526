#ifndef MATFIT_CLI_SITE_DRAFT_H
#define MATFIT_CLI_SITE_DRAFT_H

#include <stdio.h>

/* Writes a commented site file for the cluster that this machine belongs to. */
int site_draft(FILE *to);

#endif
