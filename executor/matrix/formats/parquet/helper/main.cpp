/* matfit-parquet REQUEST: answers, in JSON, the JSON request in that file.
 *   {"files": [[PATH, BYTES], ...], "sample": BOOL}  describes the table
 *   with "root": FOLDER                   the KEY=VALUE folders below it are its last columns
 *   with "levels": [N, ...]               lists the distinct values in a sample of those columns
 *   with "check": [N, ...] and "to": FILE lists there the rows that lack a value, from 1
 *   with "columns", "rows", "single" and "to"  copies the columns there, one after another, but for
 *       the "dropped_count" rows in the FILE "dropped". Words, and the values of "levels", become
 *       their numbers.
 *   with "sum": [N, ...] and "gram": PATH adds the same rows to the Gram matrix in that file, and
 *       spoils it if reading all those columns at once takes over "row_bytes"
 * A FILE is the paths of a scratch file and of its checksums, and its name. Up to "threads" threads
 * read a column each, and share "column_bytes", so the memory does not grow with the table's width.
 */
#include <csignal>
#include <sys/prctl.h>
#include <unistd.h>

#include "matrix/formats/parquet/helper/sum.h"

namespace
{

constexpr int64_t SAMPLED_FILES = 64, SAMPLED_BATCHES = 16;
/* What a large table's threads share, if its chunks are smaller. */
constexpr int64_t LEAST_COLUMN_BYTES = 16 << 20;
constexpr int64_t DECODED_FOOTER = 24; /* times its size in the file */

/* How many of the last columns are pandas's index. */
int count_index_columns(const table_part &first)
{
    auto pairs = first.facts->key_value_metadata();
    json_t *pandas =
        pairs ? json_loads(pairs->Get("pandas").ValueOr("").c_str(), 0, nullptr) : nullptr;
    const json_t *names = json_object_get(pandas, "index_columns");
    int count = 0, last = first.stored_columns - 1;
    for (size_t i = json_array_size(names); i-- && count <= last;) {
        const char *name = json_string_value(json_array_get(names, i));
        count += name && first.schema->field(last - count)->name() == name;
    }
    return count;
}

/* A column's chunk may be one page: as stored, decompressed, and decoded if it is a dictionary. */
int64_t column_bytes(const table_part &each)
{
    int64_t most = 0, all = 0;
    for (int group = 0; group < each.facts->num_row_groups(); group++) {
        auto rows = each.facts->RowGroup(group);
        for (int column = 0; column < rows->num_columns(); column++) {
            auto chunk = rows->ColumnChunk(column);
            most = std::max(most,
                            chunk->total_compressed_size() + 2 * chunk->total_uncompressed_size());
            all += chunk->total_uncompressed_size();
        }
    }
    return std::max(most, std::min(all, LEAST_COLUMN_BYTES));
}

/* Parts may differ in a column's type, as pandas's do when only some hold fractions. */
void merge_columns(json_t *columns, const arrow::Schema &schema, const arrow::Schema &first)
{
    if (schema.field_names() != first.field_names())
        throw std::runtime_error("its columns differ from those of the first part");
    for (int i = 0; i < schema.num_fields(); i++) {
        const arrow::Field &field = *schema.field(i);
        std::string kind = kind_of(*field.type());
        const char *so_far = json_string_value(json_object_get(json_array_get(columns, i), "kind"));
        if (so_far && (kind == so_far || kind == "single" ||
                       (kind == "double" && std::string(so_far) != "single")))
            continue;
        json_t *column = json_pack("{s:s, s:s, s:s}", "name", field.name().c_str(), "kind",
                                   kind.c_str(), "type", field.type()->ToString().c_str());
        if (so_far ? json_array_set_new(columns, i, column)
                   : json_array_append_new(columns, column))
            throw std::runtime_error("a column's name is not UTF-8");
    }
}

json_t *describe(const json_t *files, bool sample)
{
    size_t count = json_array_size(files), step = sample ? 1 + (count - 1) / SAMPLED_FILES : 1;
    json_t *columns = json_array();
    std::shared_ptr<arrow::Schema> first;
    double bytes = 0, bytes_seen = 0;
    json_int_t rows = 0, for_columns = 0, footer_bytes = 0, part_rows = 0;
    int index_columns = 0, stored_columns = 0;
    for (size_t i = 0; i < count; i++) {
        double size = json_number_value(json_array_get(json_array_get(files, i), 1));
        bytes += size;
        if (i % step)
            continue;
        table_part each(json_array_get(files, i));
        if (!first) {
            first = each.schema;
            index_columns = count_index_columns(each);
            stored_columns = each.stored_columns;
        }
        merge_columns(columns, *each.schema, *first);
        note_open_bytes(columns, each);
        rows += each.facts->num_rows();
        bytes_seen += size;
        for_columns = std::max<json_int_t>(for_columns, column_bytes(each));
        footer_bytes = std::max<json_int_t>(footer_bytes, DECODED_FOOTER * each.facts->size());
        part_rows = std::max<json_int_t>(part_rows, each.facts->num_rows());
    }
    if (step > 1)
        rows = std::llround(static_cast<double>(rows) * bytes / bytes_seen);
    return json_pack("{s:o, s:i, s:i, s:I, s:b, s:I, s:I, s:I}", "columns", columns,
                     "stored_columns", stored_columns, "index_columns", index_columns, "rows", rows,
                     "estimated", step > 1, "column_bytes", for_columns, "footer_bytes",
                     footer_bytes, "part_rows", part_rows);
}

void sample_column(const table_part &each, int column, int group, int64_t batches)
{
    int groups = each.facts->num_row_groups();
    int64_t row = 0, step = 1 + (groups - 1) / batches;
    for (int at = 0; at < groups; row += each.facts->RowGroup(at++)->num_rows()) {
        if (at % step)
            continue;
        std::shared_ptr<arrow::Array> values;
        if (column >= each.stored_columns) {
            values = each.constant(column, 1);
        } else {
            int leaf = each.reader->manifest().schema_fields[column].column_index;
            auto batch = checked(checked(each.reader->GetRecordBatchReader({at}, {leaf}))->Next());
            if (!batch)
                continue;
            values = batch->column(0);
        }
        cells batch(*values);
        for (int64_t i = 0; i < values->length(); i++)
            if (!batch.is_missing(i))
                batch.value(i, group, {each, column, row});
    }
}

json_t *sample_levels(const json_t *files, const std::vector<int> &columns)
{
    int64_t count = static_cast<int64_t>(json_array_size(files)),
            step = 1 + (count - 1) / SAMPLED_BATCHES;
    int64_t batches = SAMPLED_BATCHES / count / static_cast<int64_t>(columns.size());
    for (int64_t i = 0; i < count; i += step) {
        table_part each(json_array_get(files, i));
        for (size_t group = 0; group < columns.size(); group++)
            sample_column(each, columns[group], static_cast<int>(group),
                          std::max<int64_t>(1, batches));
    }
    return json_pack("{s:o, s:i}", "levels", levels_found(), "word_bytes", classes.word_bytes);
}

json_t *list_incomplete_rows(const json_t *request, const json_t *files, team readers)
{
    output_file to(json_object_get(request, "to"));
    value_run list{to, false, 0};
    std::vector<int> columns = columns_in(request, "check");
    json_int_t done = 0, count = 0;
    for (size_t i = 0; i < json_array_size(files); i++) {
        table_part each(json_array_get(files, i));
        int64_t rows = each.facts->num_rows();
        row_marks incomplete(rows);
        readers.run(columns.size(), [&](size_t col) {
            std::string kind = kind_of(*each.schema->field(columns[col])->type());
            if (kind == "other")
                return;
            each.read(columns[col], [&](const arrow::Array &values, int64_t row) {
                cells batch(values);
                if (batch.finite_numbers())
                    return;
                for (int64_t at = 0; at < values.length(); at++)
                    if (batch.is_missing(at))
                        incomplete.add(row + at);
            });
        });
        for (int64_t row = 0; row < rows; row++)
            if (auto number = static_cast<double>(done + row + 1); incomplete.has(row)) {
                list.put(&number, 1);
                count++;
            }
        done += rows;
    }
    list.flush();
    to.finish();
    return json_pack("{s:I}", "dropped", count);
}

json_t *copy_columns(const json_t *request, const json_t *files, team readers)
{
    output_file to(json_object_get(request, "to"));
    dropped_rows list(request);
    bool single = json_is_true(json_object_get(request, "single"));
    std::vector<int> columns = columns_in(request, "columns"),
                     levels = columns_in(request, "levels");
    int64_t rows = count_in(request, "rows"), size = single ? sizeof(float) : sizeof(double);
    int64_t done = 0;
    std::vector<int> kinds(columns.size());
    data_file_reserve(&to.stored, rows * size * columns.size());
    for (size_t i = 0; i < json_array_size(files); i++) {
        table_part each(json_array_get(files, i), true);
        row_marks dropped(list.count ? each.facts->num_rows() : 0);
        int64_t kept = list.mark(dropped, each.facts->num_rows());
        readers.run(columns.size(), [&](size_t col) {
            int group = group_of(levels, columns[col]);
            value_run run{to, single, (static_cast<int64_t>(col) * rows + done) * size};
            each.read(columns[col], [&](const arrow::Array &stored, int64_t row) {
                cells batch(stored);
                if (batch.put(run, group, {each, columns[col], row}, dropped))
                    note_kind(kinds[col], batch);
            });
            run.flush();
        });
        done += kept;
    }
    if (done != rows)
        throw std::runtime_error("changed while it was being read");
    to.finish();
    return json_pack("{s:o}", levels.empty() ? "words" : "levels",
                     levels.empty() ? class_table_words(&classes) : levels_found());
}

json_t *answer(const json_t *request)
{
    const json_t *files = json_object_get(request, "files");
    if (!json_array_size(files))
        throw std::runtime_error("is run by matfit");
    keys.find(files, json_string_value(json_object_get(request, "root")));
    /* As levels, the folders zip=01 and zip=1 differ. */
    std::vector<int> levels = columns_in(request, "levels");
    if (!levels.empty() && !keys.fields.empty()) {
        int stored_columns = table_part(json_array_get(files, 0)).stored_columns;
        for (int column : levels)
            if (int key = column - stored_columns; key >= 0)
                keys.fields.at(key) = keys.fields.at(key)->WithType(arrow::utf8());
    }
    team readers{count_in(request, "threads"), count_in(request, "column_bytes")};
    if (json_object_get(request, "check"))
        return list_incomplete_rows(request, files, readers);
    if (json_object_get(request, "sum"))
        return sum_rows(request, files, readers.threads);
    if (json_object_get(request, "to"))
        return copy_columns(request, files, readers);
    return levels.empty() ? describe(files, json_is_true(json_object_get(request, "sample")))
                          : sample_levels(files, levels);
}

} // namespace

int main(int argc, char **argv)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setenv("ARROW_DEFAULT_MEMORY_POOL", "system", 1);
    /* What one thread frees serves another, and large pages leave no holes in the heap. */
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 3 * TRANSFER_BYTES);
    mallopt(M_TRIM_THRESHOLD, 8 * TRANSFER_BYTES);
    int status = STATUS_OK;
    try {
        json_t *request = argc == 2 ? json_load_file(argv[1], 0, nullptr) : nullptr;
        if (json_dumpf(answer(request), stdout, JSON_COMPACT) || fflush(stdout))
            status = fail(STATUS_SYSTEM, "%s: cannot describe it", current_path);
    } catch (enum status recorded) {
        status = recorded;
    } catch (const std::exception &error) {
        status = fail(STATUS_INPUT, "%s: %s", current_path, error.what());
    }
    fprintf(stderr, "%s\n", failure_message());
    _exit(status);
}
