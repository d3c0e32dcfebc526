/* --matfit-learn, inside sbatch. The work is matfit-learn's, which runs as the user; whatever goes
 * wrong there, the job is submitted as it was written. */
#ifndef MATFIT_PLUGIN_LEARN_H
#define MATFIT_PLUGIN_LEARN_H

#include <slurm/spank.h>

void learn_register(spank_t spank);

/* Before the request is built. The arguments are those in plugstack.conf. */
void learn_size_request(int argc, char **argv);

/* As sbatch exits. */
void learn_after_submission(void);

#endif
