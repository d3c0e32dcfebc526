/* The one store of panels on disk: scratch, checkpoints and kept factors. docs/factors.md gives the
 * format. Panels have fixed places, so threads and nodes can read and write different ones at once.
 */
#ifndef MATFIT_JOBS_LINEAR_DENSE_PANELS_PANEL_FILE_H
#define MATFIT_JOBS_LINEAR_DENSE_PANELS_PANEL_FILE_H

#include "base/file.h"
#include "jobs/linear/dense/methods/method.h"
#include "jobs/linear/dense/panels/packing.h"

struct panel_file {
    struct file file;
    const struct dense_shape *shape;
    uint64_t identity; /* of the factorization; it seeds the checksums */
    uint64_t record_bytes;
    /* Tiles have this many rows. Cholesky's panels are tiles, so that their lower rows can be read
     * alone; in scratch, any other record may first hold the input's columns as tiles. */
    int64_t tile_rows;
};

/* Fills in all but the file. */
struct panel_file panel_file_of(const struct dense_shape *shape, uint64_t identity,
                                int64_t tile_rows);

/* FILE_CREATE writes the header; the other modes check it. */
int panel_file_open(struct panel_file *file, const char *path, enum file_mode mode);

int panel_file_write(const struct panel_file *file, const struct packer *packer, int64_t panel,
                     struct view from);
/* It may leave out the rows above `top`. */
int panel_file_read(const struct panel_file *file, const struct packer *packer, int64_t panel,
                    enum part part, int64_t top, struct view to);
/* Where it can, changes a view of host memory to the layout that the part is stored in. Then only
 * that part's rows exist, and panel_file_read with no packer brings them in without a copy. */
bool panel_file_as_stored(const struct dense_shape *shape, int64_t panel, enum part part,
                          struct view *room);
/* Between two files of one identity. The checksums travel unchecked. */
int panel_file_copy(const struct panel_file *to, const struct panel_file *from, int64_t panel,
                    void *piece);

int panel_file_write_tile(const struct panel_file *file, const struct packer *packer, int64_t panel,
                          int64_t row, struct view from);
int panel_file_read_tiles(const struct panel_file *file, const struct packer *packer, int64_t panel,
                          struct view to);

#endif
