/* The three lines that end a run's log. matfit-seff words them, as it does every review. */
#ifndef MATFIT_REPORT_CONCLUSION_H
#define MATFIT_REPORT_CONCLUSION_H

#include "report/hooks.h"

#include <stdio.h>

void conclusion_find(struct hooks *hooks, const char *report);

/* Prints them once, if there are any. */
void conclusion_print(FILE *to);

#endif
