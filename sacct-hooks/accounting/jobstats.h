/* The summary that Princeton's jobstats leaves in AdminComment: "JS1:", then gzipped JSON in
 * base64. */
#ifndef MATFIT_ACCOUNTING_JOBSTATS_H
#define MATFIT_ACCOUNTING_JOBSTATS_H

#include <jansson.h>

/* Its figures by node name, to be released; NULL when there are none. */
json_t *jobstats_nodes(const char *admin_comment);

/* One figure over all nodes, or all their GPUs. NAN when none has it. */
struct jobstats_figure {
    double sum, largest, count;
};

struct jobstats_figure jobstats_figure(json_t *nodes, const char *key);

#endif
