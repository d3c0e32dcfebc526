/* As much of the zip format as .npz files use. Members are located, not copied, so that a stored
 * one can be read in place and by direct I/O. */
#ifndef MATFIT_MATRIX_FORMATS_NUMPY_ZIP_H
#define MATFIT_MATRIX_FORMATS_NUMPY_ZIP_H

#include "base/file.h"

enum { ZIP_STORED = 0, ZIP_DEFLATED = 8, ZIP_NAME_BYTES = 256, ZIP64_FIELD = 1 };
enum {
    ZIP_LOCAL = 0x04034b50,
    ZIP_CENTRAL = 0x02014b50,
    ZIP_END = 0x06054b50,
    ZIP64_END = 0x06064b50,
    ZIP64_LOCATOR = 0x07064b50,
};

struct __attribute__((packed)) zip_facts {
    uint16_t version_needed, flags, method, time, date;
    uint32_t crc, stored_bytes, bytes;
    uint16_t name_length, extra_length;
};

struct __attribute__((packed)) zip_local {
    uint32_t signature;
    struct zip_facts facts;
};

struct __attribute__((packed)) zip_central {
    uint32_t signature;
    uint16_t version_made_by;
    struct zip_facts facts;
    uint16_t comment_length, disk, internal_attributes;
    uint32_t external_attributes, offset;
};

struct __attribute__((packed)) zip_end {
    uint32_t signature;
    uint16_t disk, directory_disk, members_here, members;
    uint32_t directory_bytes, directory_offset;
    uint16_t comment_length;
};

struct __attribute__((packed)) zip64_end {
    uint32_t signature;
    uint64_t remaining_bytes;
    uint16_t version_made_by, version_needed;
    uint32_t disk, directory_disk;
    uint64_t members_here, members, directory_bytes, directory_offset;
};

struct __attribute__((packed)) zip64_locator {
    uint32_t signature, disk;
    uint64_t end_offset;
    uint32_t disks;
};

struct zip_member {
    char name[ZIP_NAME_BYTES];
    bool deflated;
    uint32_t crc;
    uint64_t bytes, stored_bytes, offset; /* the offset of its header, until zip_locate */
};

struct zip {
    struct file file;
    uint64_t bytes;
    int count;
    struct zip_member *members;
};

/* Close it whether or not this worked. */
int zip_open(struct zip *zip, const char *path);
void zip_close(struct zip *zip);

/* Moves member->offset on to its data. */
int zip_locate(const struct zip *zip, struct zip_member *member);

#endif
