/* Under OMP_PROC_BIND, OMP_PLACES and their like, OpenMP pins the main thread to one core as it
 * loads. OpenBLAS's threads, our workers and every program that we start would inherit that core.
 * So they leave the environment before any library starts, and the kernel spreads the threads. */
#ifndef MATFIT_CLI_OPENMP_SETTINGS_H
#define MATFIT_CLI_OPENMP_SETTINGS_H

/* Puts them back, for a command that hands its environment on to the user's own programs. */
void openmp_settings_restore(void);

#endif
