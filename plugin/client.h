/* The plugin inside sbatch, salloc and srun, which run as the user. */
#ifndef MATFIT_PLUGIN_CLIENT_H
#define MATFIT_PLUGIN_CLIENT_H

#include <slurm/spank.h>

void client_forget_parent_job(void);
void client_note_option(const char *spec);

/* Once for a job, or for each component of a heterogeneous one. To refuse, it ends the process.
 * The arguments are those in plugstack.conf. */
void client_finish_component(spank_t spank, int argc, char **argv);

#endif
