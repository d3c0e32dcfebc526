#include "matrix/formats/labelled_table.h"

#include "base/paths.h"
#include "base/sizes.h"
#include "base/status.h"
#include "matrix/number.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#define MOST_CACHED (2 * MIB)

/* Asking for the position is a system call. */
enum { LINES_BETWEEN_LOOKS = 64 };

int labelled_table_open(struct labelled_table *table, const char *folder, const char *name)
{
    *table = (struct labelled_table){0};
    TRY(path_join(table->path, folder, name));
    table->file = fopen(table->path, "we");
    return table->file ? STATUS_OK : fail_errno(STATUS_SYSTEM, "%s: cannot create", table->path);
}

static void begin_cell(struct labelled_table *table)
{
    if (table->in_line)
        fputc(',', table->file);
    table->in_line = true;
}

void labelled_table_name(struct labelled_table *table, const char *name)
{
    const char *quote = strpbrk(name, ",\"") ? "\"" : "";
    begin_cell(table);
    fprintf(table->file, "%s%s", quote, *name && strchr("=+-@", *name) ? "'" : "");
    for (; *name; name++)
        fprintf(table->file, *name == '"' ? "\"%c" : "%c",
                (unsigned char)*name < ' ' ? '?' : *name);
    fputs(quote, table->file);
}

void labelled_table_number(struct labelled_table *table, double value)
{
    char digits[NUMBER_MAX_CHARS];
    begin_cell(table);
    if (!isnan(value))
        fwrite(digits, 1, number_format(digits, value) - digits, table->file);
}

static int sync_table(struct labelled_table *table)
{
    if (fflush(table->file) || ferror(table->file) || fdatasync(fileno(table->file)))
        return fail_errno(STATUS_SYSTEM, "%s: cannot write", table->path);
    posix_fadvise(fileno(table->file), 0, 0, POSIX_FADV_DONTNEED);
    table->synced = ftello(table->file);
    return STATUS_OK;
}

int labelled_table_end_line(struct labelled_table *table)
{
    fputc('\n', table->file);
    table->in_line = false;
    bool due = ++table->lines % LINES_BETWEEN_LOOKS == 0 &&
               ftello(table->file) - table->synced > (int64_t)MOST_CACHED;
    return due ? sync_table(table) : STATUS_OK;
}

int labelled_table_close(struct labelled_table *table, int status)
{
    if (!table->file)
        return status;
    status = status ? status : sync_table(table);
    if (fclose(table->file) && !status)
        status = fail_errno(STATUS_SYSTEM, "%s: cannot write", table->path);
    table->file = NULL;
    return status;
}
