#include "matrix/formats/foreign.h"

#include "base/folder.h"

#include <fnmatch.h>
#include <stdio.h>

#define PETSC                                                                                      \
    "is PETSc binary; view it with ascii_matrixmarket, or read it with PetscBinaryIO.py and use "  \
    "scipy.sparse.save_npz or numpy.save"
#define NETCDF_3 "is netCDF 3; convert it with nccopy -k nc4"
#define R_DATA "is R data; save the table with write.csv"
#define PICKLE "is a Python pickle; save the matrix with numpy.save"
#define MAGIC(bytes) bytes, sizeof(bytes) - 1

static const struct {
    const char *magic;
    size_t length;
    const char *what;
} known[] = {
    {MAGIC("\xff\xfe"), "is UTF-16 text; save it as UTF-8"},
    {MAGIC("\xfe\xff"), "is UTF-16 text; save it as UTF-8"},
    {MAGIC("\xd0\xcf\x11\xe0"), "is a spreadsheet; save it as CSV"},
    {MAGIC("version https://git-lfs"), "is a Git LFS pointer; fetch the file with git lfs pull"},
    {MAGIC("\0\x12\x7b\x50"), PETSC},
    {MAGIC("\0\x12\x7b\x4e"), PETSC},
    {MAGIC("\0\0\0\0\0\x12\x7b\x50"), PETSC},
    {MAGIC("\0\0\0\0\0\x12\x7b\x4e"), PETSC},
    {MAGIC("CDF\1"), NETCDF_3},
    {MAGIC("CDF\2"), NETCDF_3},
    {MAGIC("CDF\5"), NETCDF_3},
    {MAGIC("ARROW1\0"), "is an Arrow or Feather file; save it as Parquet or CSV"},
    {MAGIC("X\n\0\0\0"), R_DATA},
    {MAGIC("RDX2\n"), R_DATA},
    {MAGIC("RDX3\n"), R_DATA},
    {MAGIC("\x80\4\x95"), PICKLE},
    {MAGIC("\x80\5\x95"), PICKLE},
    {MAGIC("<stata_dta>"), "is a Stata file; save it with export delimited"},
};

static bool line_matches(struct span head, int number, const char *pattern)
{
    char line[256];
    const char *at = head.at;
    for (; number > 1 && at; number--)
        at = strchr(at, '\n') ? strchr(at, '\n') + 1 : NULL;
    snprintf(line, sizeof line, "%.*s", at ? (int)strcspn(at, "\r\n") : 0, at ? at : "");
    return !fnmatch(pattern, line, FNM_CASEFOLD);
}

/* The third line begins with the type, such as RUA, and the fourth with Fortran formats. */
static bool is_harwell_boeing(struct span head)
{
    return line_matches(head, 3, "[RCPIQ][SUHZR][AE] *[0-9]*") &&
           line_matches(head, 4, "*(*I[0-9]*)*(*");
}

/* Element matrices begin with keywords; a global one has "node,dof, node,dof, value" or "row
 * column value" on each line. */
static bool is_abaqus(const struct input_spec *spec, struct span head)
{
    return !fnmatch("*.mtx*", basename(spec->path), FNM_CASEFOLD) && spec->format == FORMAT_MTX &&
           !spec->skip_rows && !strcasestr(head.at, "MatrixMarket") &&
           (*head.at == '*' || line_matches(head, 1, "*[0-9][, ]*[0-9][, ]*[0-9]*"));
}

int refuse_foreign(const struct input_spec *spec, struct span head)
{
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if ((size_t)(head.end - head.at) >= known[i].length &&
            !memcmp(head.at, known[i].magic, known[i].length))
            return fail(STATUS_INPUT, "%s: %s", spec->path, known[i].what);
    return STATUS_OK;
}

int refuse_unless_text(const struct input_spec *spec, struct span head)
{
    TRY(refuse_foreign(spec, head));
    if (is_harwell_boeing(head))
        return fail(
            STATUS_INPUT,
            "%s: is a Harwell-Boeing or Rutherford-Boeing file; get its Matrix Market form, "
            "or convert it with scipy.io.hb_read and mmwrite",
            spec->path);
    if (is_abaqus(spec, head))
        return fail(
            STATUS_INPUT,
            "%s: has no Matrix Market banner; if it is Abaqus's .mtx, write it with *MATRIX "
            "OUTPUT, FORMAT=COORDINATE. For lines of row, column and value set %s.format: ijv",
            spec->path, spec->key);
    if (begins(head, 257, "ustar") && memchr(head.at, '\0', 257))
        return fail(STATUS_INPUT, "%s: is a tar archive; unpack it", spec->path);
    if (memchr(head.at, '\0', head.end - head.at))
        return fail(STATUS_INPUT,
                    "%s: is neither text nor in a binary format that matfit knows; for bare "
                    "numbers set %s.format: raw, with rows and cols",
                    spec->path, spec->key);
    return STATUS_OK;
}

int refuse_foreign_folder(const struct input_spec *spec)
{
    static const char *const marks[] = {".zarray", ".zgroup", "zarr.json"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (folder_has(spec->path, marks[i]))
            return fail(STATUS_INPUT,
                        "%s: is a Zarr store; convert it with numpy.save('A.npy', zarr.open(PATH))",
                        spec->path);
    return STATUS_OK;
}
