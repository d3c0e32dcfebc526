/* matfit-parquet REQUEST: answers, in JSON, the JSON request in that file.
 *   {"files": [[PATH, BYTES], ...], "sample": BOOL}  describes the table
 *   with "columns": [N]                              counts the classes in a sample of a column
 *   with "columns", "rows", "single" and "to": PATH  copies the columns there, one after another
 * One column is read at a time, so the memory does not grow with the table's width. */
#include <algorithm>
#include <cmath>
#include <csignal>
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <jansson.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

extern "C" {
#include "base/file.h"
#include "base/status.h"
#include "matrix/staging/class_table.h"
#include "matrix/staging/files/byte_sum.h"
}

namespace
{

constexpr int64_t BATCH_ROWS = 65536, SAMPLED_FILES = 64, SAMPLED_BATCHES = 16;

const char *current_path = "matfit-parquet";
class_table classes;

void check(const arrow::Status &status)
{
    if (!status.ok())
        throw std::runtime_error(status.message());
}

template <typename Value> Value checked(arrow::Result<Value> result)
{
    check(result.status());
    return std::move(result).ValueUnsafe();
}

struct part {
    std::shared_ptr<arrow::io::ReadableFile> file;
    std::unique_ptr<parquet::arrow::FileReader> reader;
    std::shared_ptr<parquet::FileMetaData> facts;
    std::shared_ptr<arrow::Schema> schema;

    explicit part(const json_t *entry)
    {
        current_path = json_string_value(json_array_get(entry, 0));
        file = checked(arrow::io::ReadableFile::Open(current_path));
        parquet::ReaderProperties stored(arrow::system_memory_pool());
        stored.enable_buffered_stream();
        stored.set_buffer_size(1 << 20);
        stored.set_page_checksum_verification(true);
        parquet::ArrowReaderProperties decoded(false);
        decoded.set_pre_buffer(false);
        decoded.set_batch_size(BATCH_ROWS);
        parquet::arrow::FileReaderBuilder builder;
        check(builder.Open(file, stored));
        reader =
            checked(builder.memory_pool(arrow::system_memory_pool())->properties(decoded)->Build());
        facts = reader->parquet_reader()->metadata();
        check(reader->GetSchema(&schema));
    }

    /* The library reads through the page cache, which counts against the job. */
    void drop_cache() const
    {
        posix_fadvise(file->file_descriptor(), 0, 0, POSIX_FADV_DONTNEED);
    }
};

std::string kind_of(const arrow::DataType &type)
{
    arrow::Type::type id = type.id();
    if (id == arrow::Type::DICTIONARY)
        return kind_of(*static_cast<const arrow::DictionaryType &>(type).value_type());
    if (id == arrow::Type::FLOAT || id == arrow::Type::HALF_FLOAT)
        return "single";
    if (arrow::is_numeric(id) || arrow::is_decimal(id) || id == arrow::Type::BOOL)
        return "double";
    return arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id) ? "words" : "other";
}

/* How many of the last columns are pandas's index. */
int count_index_columns(const part &first)
{
    auto pairs = first.facts->key_value_metadata();
    json_t *pandas =
        pairs ? json_loads(pairs->Get("pandas").ValueOr("").c_str(), 0, nullptr) : nullptr;
    const json_t *names = json_object_get(pandas, "index_columns");
    int count = 0, last = first.schema->num_fields() - 1;
    for (size_t i = json_array_size(names); i-- && count <= last;) {
        const char *name = json_string_value(json_array_get(names, i));
        count += name && first.schema->field(last - count)->name() == name;
    }
    return count;
}

/* The footer once decoded, and a column chunk that may be one page: as stored, decompressed, and
 * decoded if it is a dictionary. */
int64_t buffer_bytes(const part &each)
{
    int64_t most = 0;
    for (int group = 0; group < each.facts->num_row_groups(); group++) {
        auto rows = each.facts->RowGroup(group);
        for (int column = 0; column < rows->num_columns(); column++) {
            auto chunk = rows->ColumnChunk(column);
            most = std::max(most,
                            chunk->total_compressed_size() + 2 * chunk->total_uncompressed_size());
        }
    }
    return most + 24 * int64_t{each.facts->size()};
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
    json_int_t rows = 0, buffer = 0;
    int index_columns = 0;
    for (size_t i = 0; i < count; i++) {
        double size = json_number_value(json_array_get(json_array_get(files, i), 1));
        bytes += size;
        if (i % step)
            continue;
        part each(json_array_get(files, i));
        if (!first) {
            first = each.schema;
            index_columns = count_index_columns(each);
        }
        merge_columns(columns, *each.schema, *first);
        rows += each.facts->num_rows();
        bytes_seen += size;
        buffer = std::max<json_int_t>(buffer, buffer_bytes(each));
    }
    if (step > 1)
        rows = std::llround(static_cast<double>(rows) * bytes / bytes_seen);
    return json_pack("{s:o, s:i, s:I, s:b, s:I}", "columns", columns, "index_columns",
                     index_columns, "rows", rows, "estimated", step > 1, "buffer_bytes", buffer);
}

/* Where a batch of a column begins, for messages. */
struct place {
    const part &in;
    int column;
    int64_t row;

    [[noreturn]] void refuse(int64_t at, const char *why) const
    {
        throw std::runtime_error("row " + std::to_string(row + at + 1) + ", column " +
                                 std::to_string(column + 1) + " (" +
                                 in.schema->field(column)->name() + ") " + why);
    }
};

/* A word becomes its number in `classes`. */
std::vector<double> numbers_of(const arrow::Array &batch, const place &where)
{
    bool words = kind_of(*batch.type()) == "words";
    auto plain =
        checked(arrow::compute::Cast(batch, words ? arrow::large_binary() : arrow::float64(),
                                     arrow::compute::CastOptions::Unsafe()));
    std::vector<double> values(plain->length());
    for (int64_t i = 0; i < plain->length(); i++) {
        if (plain->IsNull(i))
            where.refuse(i, "is missing; every value must be given");
        if (words) {
            std::string_view word = static_cast<const arrow::LargeBinaryArray &>(*plain).GetView(i);
            values[i] = class_table_add(&classes, {0, word.empty() ? "" : word.data(),
                                                   static_cast<int32_t>(word.size()), NO_TRUTH});
            if (values[i] < 0)
                where.refuse(i, "passes the limit of 65536 distinct labels, or 2M of their names");
        } else if (!std::isfinite(values[i] =
                                      static_cast<const arrow::DoubleArray &>(*plain).Value(i))) {
            where.refuse(i, "is NaN or Inf; every value must be finite");
        }
    }
    return values;
}

json_t *count_classes(const json_t *files, int column)
{
    int64_t count = json_array_size(files), step = 1 + (count - 1) / SAMPLED_BATCHES;
    for (int64_t i = 0; i < count; i += step) {
        part each(json_array_get(files, i));
        int groups = each.facts->num_row_groups();
        int leaf = each.reader->manifest().schema_fields[column].column_index;
        int64_t row = 0,
                group_step = 1 + (groups - 1) / std::max<int64_t>(1, SAMPLED_BATCHES / count);
        for (int group = 0; group < groups; row += each.facts->RowGroup(group++)->num_rows()) {
            if (group % group_step)
                continue;
            auto batch =
                checked(checked(each.reader->GetRecordBatchReader({group}, {leaf}))->Next());
            if (!batch)
                continue;
            for (double value : numbers_of(*batch->column(0), {each, column, row}))
                if (!classes.word_bytes)
                    class_table_add(&classes, {value, nullptr, 0, NO_TRUTH});
        }
    }
    return json_pack("{s:i, s:i}", "classes", classes.count, "word_bytes", classes.word_bytes);
}

struct destination {
    struct file to;
    bool single;
    uint64_t sum;

    void write(const std::vector<double> &values, int64_t entry)
    {
        std::vector<float> narrow(values.begin(), single ? values.end() : values.begin());
        auto *data = single ? reinterpret_cast<const char *>(narrow.data())
                            : reinterpret_cast<const char *>(values.data());
        uint64_t size = single ? sizeof(float) : sizeof(double);
        sum += byte_sum(data, values.size() * size);
        if (file_write(&to, data, values.size() * size, entry * size))
            throw STATUS_SYSTEM;
    }
};

void copy_column(const part &each, int column, destination &copy, int64_t entry)
{
    std::unique_ptr<parquet::arrow::ColumnReader> reader;
    check(each.reader->GetColumn(column, &reader));
    for (int64_t row = 0, rows = each.facts->num_rows(); row < rows;) {
        std::shared_ptr<arrow::ChunkedArray> batches;
        check(reader->NextBatch(std::min(BATCH_ROWS, rows - row), &batches));
        if (!batches || !batches->length())
            throw std::runtime_error("has fewer rows than its footer says");
        for (const auto &batch : batches->chunks()) {
            copy.write(numbers_of(*batch, {each, column, row}), entry + row);
            row += batch->length();
        }
        if (row == rows || rows > BATCH_ROWS)
            each.drop_cache();
    }
}

json_t *copy_columns(const json_t *request)
{
    const json_t *files = json_object_get(request, "files"),
                 *columns = json_object_get(request, "columns");
    destination copy = {{}, json_is_true(json_object_get(request, "single")), 0};
    if (file_open(&copy.to, json_string_value(json_object_get(request, "to")), FILE_UPDATE))
        throw STATUS_SYSTEM;
    int64_t rows = json_integer_value(json_object_get(request, "rows")), done = 0;
    bool had_numbers = false;
    for (size_t i = 0; i < json_array_size(files); i++) {
        part each(json_array_get(files, i));
        for (size_t col = 0; col < json_array_size(columns); col++) {
            int column = json_integer_value(json_array_get(columns, col));
            copy_column(each, column, copy, col * rows + done);
            had_numbers |= kind_of(*each.schema->field(column)->type()) != "words";
        }
        done += each.facts->num_rows();
    }
    if (had_numbers && classes.count)
        throw std::runtime_error("its labels are numbers in some parts and strings in others");
    return json_pack("{s:I, s:o}", "byte_sum", static_cast<json_int_t>(copy.sum), "words",
                     class_table_words(&classes));
}

json_t *answer(const json_t *request)
{
    const json_t *files = json_object_get(request, "files"),
                 *columns = json_object_get(request, "columns");
    if (!json_array_size(files))
        throw std::runtime_error("is run by matfit");
    if (!columns)
        return describe(files, json_is_true(json_object_get(request, "sample")));
    return json_object_get(request, "to")
               ? copy_columns(request)
               : count_classes(files, json_integer_value(json_array_get(columns, 0)));
}

} // namespace

int main(int argc, char **argv)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setenv("ARROW_DEFAULT_MEMORY_POOL", "system", 1);
    int status = STATUS_OK;
    try {
        json_t *request = argc == 2 ? json_load_file(argv[1], 0, nullptr) : nullptr;
        if (json_dumpf(answer(request), stdout, 0) || fflush(stdout))
            status = fail(STATUS_SYSTEM, "%s: cannot describe it", current_path);
    } catch (enum status recorded) {
        status = recorded;
    } catch (const std::exception &error) {
        status = fail(STATUS_INPUT, "%s: %s", current_path, error.what());
    }
    fprintf(stderr, "%s\n", failure_message());
    _exit(status);
}
