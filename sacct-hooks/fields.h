/* Tables printed by Slurm's commands. Names and comments may hold any byte, so each field is ended
 * by a separator made up for the occasion, which nobody can have put in one. */
#ifndef MATFIT_HOOKS_FIELDS_H
#define MATFIT_HOOKS_FIELDS_H

#include <stdbool.h>

const char *fields_separator(void);

/* Cuts the next row of `count` fields from the text, in place. False at the end, and at a row that
 * is cut short or has more: then *cursor is left on text. */
bool fields_next(char **cursor, char **fields, int count, const char *separator);

/* With --clusters, some versions of squeue start with the cluster's name. */
void fields_drop_cluster_line(char *text);

/* Appends to a zeroed command line that has room, unless `value` is NULL. */
void arguments_add(const char **argv, const char *option, const char *value);

enum queue_field { QUEUE_RAW_ID, QUEUE_ID, QUEUE_STATE, QUEUE_REASON, QUEUE_COMMENT, QUEUE_FIELDS };

/* The controller's rows for a list of jobs, or for all that run when it is NULL. A NULL `cluster`
 * is the local one. Free *text. */
int fields_of_queue(char **text, const char *jobs, const char *cluster);

#endif
