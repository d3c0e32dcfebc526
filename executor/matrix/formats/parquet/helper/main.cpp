/* matfit-parquet REQUEST: answers, in JSON, the JSON request in that file.
 *   {"files": [[PATH, BYTES], ...], "sample": BOOL}  describes the table
 *   with "root": FOLDER                   the KEY=VALUE folders below it are its last columns
 *   with "levels": [N, ...]               lists the distinct values in a sample of those columns
 *   with "check": [N, ...] and "to": PATH lists there the rows that lack a value, from 1
 *   with "columns", "rows", "single" and "to"  copies the columns there, one after another, but for
 *       the rows in the list "dropped". Words, and the values of "levels", become their numbers.
 * One column is read at a time, so the memory does not grow with the table's width. */
#include <algorithm>
#include <cmath>
#include <csignal>
#include <fcntl.h>
#include <functional>
#include <optional>
#include <sys/prctl.h>
#include <unistd.h>

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/uri.h>
#include <jansson.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

extern "C" {
#include "base/file.h"
#include "base/status.h"
#include "matrix/number.h"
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

/* Hive's partitions: each folder KEY=VALUE above a file is a column with that one value. */
struct partitions {
    size_t root_length = 0;
    arrow::FieldVector fields;

    using pairs = std::vector<std::pair<std::string, std::optional<std::string>>>;

    pairs of(std::string_view path) const
    {
        pairs found;
        for (size_t at = root_length, end; root_length && (end = path.find('/', at)) != path.npos;
             at = end + 1) {
            std::string_view folder = path.substr(at, end - at);
            size_t mark = folder.find('=');
            if (mark == folder.npos)
                continue;
            std::string value = arrow::util::UriUnescape(folder.substr(mark + 1));
            found.emplace_back(arrow::util::UriUnescape(folder.substr(0, mark)), value);
            if (value == "__HIVE_DEFAULT_PARTITION__")
                found.back().second.reset();
        }
        return found;
    }

    static bool parse(const std::string &text, double *value)
    {
        const char *end = text.data() + text.size();
        return number_parse(text.data(), end, '.', value) == end && std::isfinite(*value);
    }

    /* A key is a column of numbers if all its values are. */
    void find(const json_t *files, const char *root)
    {
        root_length = root ? strlen(root) : 0;
        for (size_t i = 0; root && i < json_array_size(files); i++) {
            current_path = json_string_value(json_array_get(json_array_get(files, i), 0));
            pairs found = of(current_path);
            for (size_t key = 0; !i && key < found.size(); key++)
                fields.push_back(arrow::field(found[key].first, arrow::float64()));
            if (!std::ranges::equal(found, fields, {}, &pairs::value_type::first,
                                    &arrow::Field::name))
                throw std::runtime_error(
                    "its KEY=VALUE folders differ from those of the first part");
            double value = 0;
            for (size_t key = 0; key < found.size(); key++)
                if (const auto &text = found[key].second; text && !parse(*text, &value))
                    fields[key] = fields[key]->WithType(arrow::utf8());
        }
    }

    std::shared_ptr<arrow::Array> column(const char *path, size_t key, int64_t rows) const
    {
        std::optional<std::string> text = of(path)[key].second;
        double value = 0;
        if (!text)
            return checked(arrow::MakeArrayOfNull(fields[key]->type(), rows));
        if (fields[key]->type()->id() == arrow::Type::DOUBLE && parse(*text, &value))
            return checked(arrow::MakeArrayFromScalar(arrow::DoubleScalar(value), rows));
        return checked(arrow::MakeArrayFromScalar(arrow::StringScalar(*text), rows));
    }
} keys;

struct part {
    std::shared_ptr<arrow::io::ReadableFile> file;
    std::unique_ptr<parquet::arrow::FileReader> reader;
    std::shared_ptr<parquet::FileMetaData> facts;
    std::shared_ptr<arrow::Schema> schema;
    int stored_columns;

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
        stored_columns = schema->num_fields();
        for (const auto &key : keys.fields)
            if (schema->GetAllFieldIndices(key->name()).empty())
                schema = checked(schema->AddField(schema->num_fields(), key));
    }

    /* Of a column that the folders give. */
    std::shared_ptr<arrow::Array> constant(int column, int64_t rows) const
    {
        auto key = std::ranges::find(keys.fields, schema->field(column));
        return keys.column(current_path, key - keys.fields.begin(), rows);
    }

    /* Gives `take` each batch of a column, and its first row. */
    void read(int column, const std::function<void(const arrow::Array &, int64_t)> &take) const
    {
        std::unique_ptr<parquet::arrow::ColumnReader> values;
        if (column < stored_columns)
            check(reader->GetColumn(column, &values));
        for (int64_t row = 0, rows = facts->num_rows(); row < rows;) {
            std::shared_ptr<arrow::ChunkedArray> batches;
            int64_t count = std::min(BATCH_ROWS, rows - row);
            if (values)
                check(values->NextBatch(count, &batches));
            else
                batches = std::make_shared<arrow::ChunkedArray>(constant(column, count));
            if (!batches || !batches->length())
                throw std::runtime_error("has fewer rows than its footer says");
            for (const auto &batch : batches->chunks()) {
                take(*batch, row);
                row += batch->length();
            }
            if (row == rows || rows > BATCH_ROWS)
                drop_cache();
        }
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
    if (id == arrow::Type::NA) /* a part in which the column is empty throughout */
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
    int count = 0, last = first.stored_columns - 1;
    for (size_t i = json_array_size(names); i-- && count <= last;) {
        const char *name = json_string_value(json_array_get(names, i));
        count += name && first.schema->field(last - count)->name() == name;
    }
    return count;
}

/* The footer once decoded, and a column chunk that may be one page: as stored, decompressed, and
 * decoded if it is a dictionary. A bit for each row says whether it is dropped. */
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
    return most + 24 * int64_t{each.facts->size()} + each.facts->num_rows() / 8;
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
    int index_columns = 0, stored_columns = 0;
    for (size_t i = 0; i < count; i++) {
        double size = json_number_value(json_array_get(json_array_get(files, i), 1));
        bytes += size;
        if (i % step)
            continue;
        part each(json_array_get(files, i));
        if (!first) {
            first = each.schema;
            index_columns = count_index_columns(each);
            stored_columns = each.stored_columns;
        }
        merge_columns(columns, *each.schema, *first);
        rows += each.facts->num_rows();
        bytes_seen += size;
        buffer = std::max<json_int_t>(buffer, buffer_bytes(each));
    }
    if (step > 1)
        rows = std::llround(static_cast<double>(rows) * bytes / bytes_seen);
    return json_pack("{s:o, s:i, s:i, s:I, s:b, s:I}", "columns", columns, "stored_columns",
                     stored_columns, "index_columns", index_columns, "rows", rows, "estimated",
                     step > 1, "buffer_bytes", buffer);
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

/* A batch as doubles, or as words. */
struct cells {
    const arrow::Array &stored;
    bool words;
    std::shared_ptr<arrow::Array> plain;

    explicit cells(const arrow::Array &batch)
        : stored(batch), words(kind_of(*batch.type()) == "words"),
          plain(
              checked(arrow::compute::Cast(batch, words ? arrow::large_binary() : arrow::float64(),
                                           arrow::compute::CastOptions::Unsafe())))
    {
    }

    double number(int64_t i) const
    {
        return words ? 0 : static_cast<const arrow::DoubleArray &>(*plain).Value(i);
    }

    bool is_missing(int64_t i) const
    {
        return plain->IsNull(i) || std::isnan(number(i));
    }

    /* Takes them all at once, if all are finite numbers. */
    bool copy_to(std::vector<double> &values) const
    {
        if (words || plain->null_count())
            return false;
        const double *first = static_cast<const arrow::DoubleArray &>(*plain).raw_values();
        values.assign(first, first + plain->length());
        return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
    }

    /* A word, or with a `group` from 0 any value, becomes its number in `classes`. */
    double value(int64_t i, int group, const place &where) const
    {
        if (is_missing(i))
            where.refuse(i, "is missing; every value must be given, or set 'missing: drop'");
        label cell = {number(i), nullptr, 0, NO_TRUTH, static_cast<int16_t>(std::max(group, 0))};
        if (!std::isfinite(cell.value))
            where.refuse(i, "is Inf; every value must be finite");
        std::string digits;
        if (words) {
            std::string_view word = static_cast<const arrow::LargeBinaryArray &>(*plain).GetView(i);
            cell.word = word.empty() ? "" : word.data();
            cell.length = static_cast<int32_t>(word.size());
        } else if (group < 0) {
            return cell.value;
        } else if (std::fabs(cell.value) >= 1e15 && !arrow::is_floating(stored.type_id())) {
            /* Long codes that differ may be one double. */
            digits = checked(stored.GetScalar(i))->ToString();
            cell.word = digits.data();
            cell.length = static_cast<int32_t>(digits.size());
        }
        int32_t found = class_table_add(&classes, cell);
        if (found < 0)
            where.refuse(
                i, "passes the limit of 65536 distinct labels or levels, or 2M of their names");
        return found;
    }
};

std::vector<int> columns_in(const json_t *request, const char *key)
{
    const json_t *list = json_object_get(request, key);
    std::vector<int> columns(json_array_size(list));
    for (size_t i = 0; i < columns.size(); i++)
        columns[i] = static_cast<int>(json_integer_value(json_array_get(list, i)));
    return columns;
}

json_t *levels_found()
{
    json_t *levels = json_array();
    for (const label *each = classes.labels; each < classes.labels + classes.count; each++)
        json_array_append_new(levels, json_pack("[i, o]", each->group, label_json(each)));
    return levels;
}

void sample_column(const part &each, int column, int group, int64_t batches)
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
        part each(json_array_get(files, i));
        for (size_t group = 0; group < columns.size(); group++)
            sample_column(each, columns[group], static_cast<int>(group),
                          std::max<int64_t>(1, batches));
    }
    return json_pack("{s:o, s:i}", "levels", levels_found(), "word_bytes", classes.word_bytes);
}

struct destination {
    struct file to;
    bool single;
    uint64_t sum = 0;

    destination(const json_t *request, bool narrow) : to(), single(narrow)
    {
        if (file_open(&to, json_string_value(json_object_get(request, "to")), FILE_UPDATE))
            throw STATUS_SYSTEM;
    }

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

json_t *list_incomplete_rows(const json_t *request, const json_t *files)
{
    destination list(request, false);
    json_int_t done = 0, count = 0;
    for (size_t i = 0; i < json_array_size(files); i++) {
        part each(json_array_get(files, i));
        int64_t rows = each.facts->num_rows();
        std::vector<bool> incomplete(rows);
        for (int column : columns_in(request, "check"))
            if (kind_of(*each.schema->field(column)->type()) != "other")
                each.read(column, [&](const arrow::Array &values, int64_t row) {
                    cells batch(values);
                    for (int64_t at = 0; at < values.length(); at++)
                        if (batch.is_missing(at))
                            incomplete[row + at] = true;
                });
        for (int64_t first = 0; first < rows; first += BATCH_ROWS) {
            std::vector<double> numbers;
            for (int64_t row = first; row < std::min(rows, first + BATCH_ROWS); row++)
                if (incomplete[row])
                    numbers.push_back(static_cast<double>(done + row + 1));
            list.write(numbers, count);
            count += static_cast<json_int_t>(numbers.size());
        }
        done += rows;
    }
    return json_pack("{s:I, s:I}", "byte_sum", static_cast<json_int_t>(list.sum), "dropped", count);
}

/* Reads that list, a part at a time. It ends in zeros. */
struct dropped_rows {
    FILE *list = nullptr;
    double next = 0;
    int64_t done = 0;

    explicit dropped_rows(const char *path)
    {
        if (path && !(list = fopen(path, "re")))
            throw static_cast<enum status>(fail_errno(STATUS_SYSTEM, "%s: cannot open", path));
        advance();
    }

    void advance()
    {
        if (!list || fread(&next, sizeof next, 1, list) != 1)
            next = 0;
    }

    std::vector<bool> of_part(int64_t rows)
    {
        std::vector<bool> dropped(rows);
        for (; next > static_cast<double>(done) && next <= static_cast<double>(done + rows);
             advance())
            dropped[static_cast<int64_t>(next) - 1 - done] = true;
        done += rows;
        if (list)
            posix_fadvise(fileno(list), 0, 0, POSIX_FADV_DONTNEED);
        return dropped;
    }
};

json_t *copy_columns(const json_t *request, const json_t *files)
{
    destination copy(request, json_is_true(json_object_get(request, "single")));
    dropped_rows list(json_string_value(json_object_get(request, "dropped")));
    std::vector<int> columns = columns_in(request, "columns"),
                     levels = columns_in(request, "levels");
    int64_t rows = json_integer_value(json_object_get(request, "rows")), done = 0;
    std::vector<int> kinds(columns.size()); /* 1 for numbers, 2 for words */
    std::vector<double> values;
    for (size_t i = 0; i < json_array_size(files); i++) {
        part each(json_array_get(files, i));
        std::vector<bool> dropped = list.of_part(each.facts->num_rows());
        int64_t kept = 0;
        for (size_t col = 0; col < columns.size(); col++) {
            auto level = std::ranges::find(levels, columns[col]);
            int group = level == levels.end() ? -1 : static_cast<int>(level - levels.begin());
            kept = 0;
            each.read(columns[col], [&](const arrow::Array &stored, int64_t row) {
                cells batch(stored);
                bool copied = group < 0 && !list.list && batch.copy_to(values);
                values.resize(copied ? values.size() : 0);
                for (int64_t at = 0; !copied && at < stored.length(); at++)
                    if (!dropped[row + at])
                        values.push_back(batch.value(at, group, {each, columns[col], row}));
                copy.write(values, static_cast<int64_t>(col) * rows + done + kept);
                kept += static_cast<int64_t>(values.size());
                kinds[col] |= values.empty() ? 0 : 1 + batch.words;
            });
            if (kinds[col] == 3)
                throw std::runtime_error(
                    "a column has numbers in some parts and strings in others");
        }
        done += kept;
    }
    return json_pack("{s:I, s:o}", "byte_sum", static_cast<json_int_t>(copy.sum),
                     levels.empty() ? "words" : "levels",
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
        int stored_columns = part(json_array_get(files, 0)).stored_columns;
        for (int column : levels)
            if (int key = column - stored_columns; key >= 0)
                keys.fields.at(key) = keys.fields.at(key)->WithType(arrow::utf8());
    }
    if (json_object_get(request, "check"))
        return list_incomplete_rows(request, files);
    if (json_object_get(request, "to"))
        return copy_columns(request, files);
    return levels.empty() ? describe(files, json_is_true(json_object_get(request, "sample")))
                          : sample_levels(files, levels);
}

} // namespace

int main(int argc, char **argv)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setenv("ARROW_DEFAULT_MEMORY_POOL", "system", 1);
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
