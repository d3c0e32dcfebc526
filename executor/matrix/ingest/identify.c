#include "matrix/ingest/mtd.h"

enum input_format format_from_name(const char *path)
{
    return strstr(path, ".npy") ? FORMAT_NPY : FORMAT_AUTO;
}

int reading_identify(struct reading *reading)
{
    TRY(mtd_apply(reading));
    if (!reading->spec.format)
        reading->spec.format = format_from_name(reading->spec.path);
    return STATUS_OK;
}
