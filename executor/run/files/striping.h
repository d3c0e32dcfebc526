/* Lustre keeps a file on one server unless its folder says otherwise, so a large one would move at
 * that server's speed and could fill it. */
#ifndef MATFIT_RUN_FILES_STRIPING_H
#define MATFIT_RUN_FILES_STRIPING_H

/* Has the files made in this folder of ours spread over more servers as they grow. A layout that
 * the site or the user chose stays. Does nothing on other file systems. */
void striping_set(const char *folder);

#endif
