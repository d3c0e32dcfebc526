/* Reading what sacct and sstat print, as they do from Slurm 22.05 to 25.11. */
#ifndef MATFIT_ACCOUNTING_SACCT_H
#define MATFIT_ACCOUNTING_SACCT_H

#include "accounting/run.h"

/* For --format, with --parsable, --noconvert and SLURM_TIME_FORMAT=%s. */
#define SACCT_FORMAT                                                                               \
    "JobID,JobIDRaw,Cluster,User,Group,Account,Partition,State,ExitCode,Start,End,ElapsedRaw,"     \
    "TimelimitRaw,NNodes,NTasks,AllocTRES,ReqTRES,TotalCPU,TRESUsageInMax,TRESUsageInTot,JobName," \
    "Comment,AdminComment,NodeList,WorkDir,SubmitLine,QOS,Submit"
#define SSTAT_FORMAT "JobID,NTasks,TRESUsageInMax,TRESUsageInTot"

/* Adds a run for each job row. They point into `text`, which is cut up. `sums_peaks`: from 24.11,
 * a step's TRESUsageInTot is the sum of its tasks' peaks. */
int sacct_read(struct runs *runs, char *text, const char *separator, bool sums_peaks);

/* Adds the running steps to the active runs that they belong to. */
void sstat_read(struct runs *runs, char *text);

#endif
