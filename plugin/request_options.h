/* Reading and changing the request. SPANK has no call for it, so this file alone reaches into
 * Slurm's clients, through the functions that serve cli_filter/lua. */
#ifndef MATFIT_PLUGIN_REQUEST_OPTIONS_H
#define MATFIT_PLUGIN_REQUEST_OPTIONS_H

#include <stdbool.h>

/* False when this Slurm lacks them. Until it is true, no option counts as set. */
bool request_options_find(void);

bool request_option_is_set(const char *name);
/* NULL unless it is set. The text lasts as long as the process. */
const char *request_option_get(const char *name);

/* Takes "name=value", and writes to it. */
int request_option_set(char *setting, bool for_batch_script);

/* Takes back what was set for the last component and would carry over into the next. */
void request_options_withdraw(void);

#endif
