/* matfit-parquet REQUEST: answers, in JSON, the JSON request in that file.
 *   {"files": [[PATH, BYTES], ...], "sample": BOOL}  describes the table
 *   with "root": FOLDER                   the KEY=VALUE folders below it are its last columns
 *   with "levels": [N, ...]               lists the distinct values in a sample of those columns
 *   with "check": [N, ...] and "to": FILE lists there the rows that lack a value, from 1
 *   with "columns", "rows", "single" and "to"  copies the columns there, one after another, but for
 *       the "dropped_count" rows in the FILE "dropped". Words, and the values of "levels", become
 *       their numbers.
 * A FILE is the paths of a scratch file and of its checksums, and its name. Up to "threads" threads
 * read a column each, and share "column_bytes", so the memory does not grow with the table's width.
 */
#include <algorithm>
#include <cmath>
#include <csignal>
#include <optional>
#include <sys/prctl.h>
#include <unistd.h>

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/uri.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>

/* After the library's headers, which use the name of our macro `fail`. */
#include "matrix/formats/parquet/helper/files.h"

extern "C" {
#include "matrix/number.h"
#include "matrix/staging/class_table.h"
}

namespace
{

constexpr int64_t BATCH_ROWS = 16384, SAMPLED_ROWS = 65536, SAMPLED_FILES = 64,
                  SAMPLED_BATCHES = 16;
/* What a large table's threads share, if its chunks are smaller. */
constexpr int64_t LEAST_COLUMN_BYTES = 16 << 20;

const char *current_path = "matfit-parquet";
class_table classes;
std::mutex classes_lock;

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
    std::unique_ptr<parquet::arrow::FileReader> reader;
    std::shared_ptr<parquet::FileMetaData> facts;
    std::shared_ptr<arrow::Schema> schema;
    int stored_columns;

    /* With `coded`, strings come as a dictionary and its codes. */
    explicit part(const json_t *entry, bool coded = false)
    {
        current_path = json_string_value(json_array_get(entry, 0));
        parquet::ReaderProperties stored(&pool);
        stored.enable_buffered_stream();
        stored.set_buffer_size(TRANSFER_BYTES);
        stored.set_page_checksum_verification(true);
        parquet::arrow::FileReaderBuilder builder;
        check(builder.Open(std::make_shared<input_file>(current_path), stored));
        parquet::ArrowReaderProperties decoded(false);
        decoded.set_pre_buffer(false);
        decoded.set_batch_size(SAMPLED_ROWS);
        const parquet::SchemaDescriptor &leaves = *builder.raw_reader()->metadata()->schema();
        for (int leaf = 0; coded && leaf < leaves.num_columns(); leaf++)
            if (leaves.Column(leaf)->logical_type()->is_string())
                decoded.set_read_dictionary(leaf, true);
        reader = checked(builder.memory_pool(&pool)->properties(decoded)->Build());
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
        }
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

/* A column's chunk may be one page: as stored, decompressed, and decoded if it is a dictionary. */
int64_t column_bytes(const part &each)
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

/* The footer once decoded, and a bit for each row that says whether it is dropped. */
int64_t part_bytes(const part &each)
{
    return 24 * int64_t{each.facts->size()} + each.facts->num_rows() / 8;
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
    json_int_t rows = 0, for_columns = 0, for_part = 0;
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
        for_columns = std::max<json_int_t>(for_columns, column_bytes(each));
        for_part = std::max<json_int_t>(for_part, part_bytes(each));
    }
    if (step > 1)
        rows = std::llround(static_cast<double>(rows) * bytes / bytes_seen);
    return json_pack("{s:o, s:i, s:i, s:I, s:b, s:I, s:I}", "columns", columns, "stored_columns",
                     stored_columns, "index_columns", index_columns, "rows", rows, "estimated",
                     step > 1, "column_bytes", for_columns, "part_bytes", for_part);
}

/* Some of a part's rows. Several threads may add to them. */
struct row_marks {
    std::vector<std::atomic<uint64_t>> bits;

    explicit row_marks(int64_t rows) : bits((rows + 63) / 64)
    {
    }

    bool empty() const
    {
        return bits.empty();
    }

    bool has(int64_t row) const
    {
        return !empty() && bits[row / 64] >> row % 64 & 1;
    }

    void add(int64_t row)
    {
        bits[row / 64] |= uint64_t{1} << row % 64;
    }
};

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

std::shared_ptr<arrow::Array> cast(const arrow::Array &values, const arrow::TypeHolder &type)
{
    arrow::compute::ExecContext context(&pool);
    return checked(
        arrow::compute::Cast(values, type, arrow::compute::CastOptions::Unsafe(), &context));
}

int32_t number_of(const label &cell)
{
    int32_t found = class_table_find(&classes, &cell);
    if (found >= 0)
        return found;
    std::scoped_lock guard(classes_lock);
    return class_table_add(&classes, cell);
}

/* A batch as doubles or as words; or as codes, and a dictionary of those. */
struct cells {
    const arrow::Array &batch;
    const arrow::DictionaryArray *coded;
    const arrow::Array &stored;
    bool words;
    std::shared_ptr<arrow::Array> plain, codes;

    explicit cells(const arrow::Array &values)
        : batch(values), coded(dynamic_cast<const arrow::DictionaryArray *>(&batch)),
          stored(coded ? *coded->dictionary() : batch), words(kind_of(*batch.type()) == "words"),
          plain(cast(stored, words ? arrow::large_binary() : arrow::float64())),
          codes(coded ? cast(*coded->indices(), arrow::int32()) : nullptr)
    {
    }

    /* Where the value of a row that is not null is. */
    int64_t entry(int64_t i) const
    {
        int64_t at = codes ? static_cast<const arrow::Int32Array &>(*codes).Value(i) : i;
        if (at < 0 || at >= plain->length())
            throw std::runtime_error("has a code that its dictionary lacks");
        return at;
    }

    double number(int64_t at) const
    {
        return words ? 0 : static_cast<const arrow::DoubleArray &>(*plain).Value(at);
    }

    bool is_missing(int64_t i) const
    {
        return batch.IsNull(i) || plain->IsNull(entry(i)) || std::isnan(number(entry(i)));
    }

    /* NULL unless all are finite numbers. */
    const double *finite_numbers() const
    {
        if (words || codes || plain->null_count())
            return nullptr;
        const double *values = static_cast<const arrow::DoubleArray &>(*plain).raw_values();
        double zero = 0;
#pragma omp simd reduction(+ : zero)
        for (int64_t i = 0; i < plain->length(); i++)
            zero += 0 * values[i];
        return zero == 0 ? values : nullptr;
    }

    /* A word, or with a `group` from 0 any value, becomes its number in `classes`. */
    double value(int64_t i, int group, const place &where) const
    {
        if (is_missing(i))
            where.refuse(i, "is missing; every value must be given, or set 'missing: drop'");
        int64_t at = entry(i);
        label cell = {number(at), nullptr, 0, NO_TRUTH, static_cast<int16_t>(std::max(group, 0))};
        if (!std::isfinite(cell.value))
            where.refuse(i, "is Inf; every value must be finite");
        std::string digits;
        if (words) {
            std::string_view word =
                static_cast<const arrow::LargeBinaryArray &>(*plain).GetView(at);
            cell.word = word.empty() ? "" : word.data();
            cell.length = static_cast<int32_t>(word.size());
        } else if (group < 0) {
            return cell.value;
        } else if (std::fabs(cell.value) >= 1e15 && !arrow::is_floating(stored.type_id())) {
            /* Long codes that differ may be one double. */
            digits = checked(stored.GetScalar(at))->ToString();
            cell.word = digits.data();
            cell.length = static_cast<int32_t>(digits.size());
        }
        int32_t found = number_of(cell);
        if (found < 0)
            where.refuse(
                i, "passes the limit of 65536 distinct labels or levels, or 2M of their names");
        return found;
    }

    /* Puts the values of the rows that are kept, and returns how many those are. */
    int64_t put(value_run &to, int group, const place &where, const row_marks &dropped) const
    {
        const double *numbers = group < 0 ? finite_numbers() : nullptr;
        if (numbers && dropped.empty()) {
            to.put(numbers, batch.length());
            return batch.length();
        }
        std::vector<double> values(batch.length());
        std::vector<double> of_code(codes && !codes->null_count() ? plain->length() : 0, NAN);
        int64_t kept = 0;
        for (int64_t i = 0; i < batch.length(); i++) {
            if (dropped.has(where.row + i))
                continue;
            if (of_code.empty()) {
                values[kept++] = numbers ? numbers[i] : value(i, group, where);
                continue;
            }
            double &known = of_code[entry(i)];
            values[kept++] = known = std::isnan(known) ? value(i, group, where) : known;
        }
        to.put(values.data(), kept);
        return kept;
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

int64_t count_in(const json_t *request, const char *key)
{
    return json_integer_value(json_object_get(request, key));
}

json_t *list_incomplete_rows(const json_t *request, const json_t *files, team readers)
{
    output_file to(json_object_get(request, "to"));
    value_run list{to, false, 0};
    std::vector<int> columns = columns_in(request, "check");
    json_int_t done = 0, count = 0;
    for (size_t i = 0; i < json_array_size(files); i++) {
        part each(json_array_get(files, i));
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

/* Reads that list, a part at a time. */
struct dropped_rows {
    static constexpr int64_t AT_ONCE = 16384;
    int64_t count, taken = 0, done = 0;
    data_file list;
    pages buffer{AT_ONCE * sizeof(double)};

    explicit dropped_rows(const json_t *request)
        : count(count_in(request, "dropped_count")),
          list(count ? open_scratch(json_object_get(request, "dropped")) : data_file{})
    {
    }

    /* Returns how many of the part's rows are kept. */
    int64_t mark(row_marks &dropped, int64_t rows)
    {
        int64_t before = taken;
        for (char *data = nullptr; taken < count; taken++) {
            int64_t first = taken - taken % AT_ONCE;
            if (taken == first)
                check(data_file_read(&list, first * sizeof(double),
                                     std::min(AT_ONCE, count - first) * sizeof(double), buffer.data,
                                     &data));
            auto row = static_cast<int64_t>(reinterpret_cast<double *>(buffer.data)[taken - first]);
            if (row > done + rows)
                break;
            dropped.add(row - 1 - done);
        }
        done += rows;
        return rows - (taken - before);
    }
};

json_t *copy_columns(const json_t *request, const json_t *files, team readers)
{
    output_file to(json_object_get(request, "to"));
    dropped_rows list(request);
    bool single = json_is_true(json_object_get(request, "single"));
    std::vector<int> columns = columns_in(request, "columns"),
                     levels = columns_in(request, "levels");
    int64_t rows = count_in(request, "rows"), size = single ? sizeof(float) : sizeof(double);
    int64_t done = 0;
    std::vector<int> kinds(columns.size()); /* 1 for numbers, 2 for words */
    data_file_reserve(&to.stored, rows * size * columns.size());
    for (size_t i = 0; i < json_array_size(files); i++) {
        part each(json_array_get(files, i), true);
        row_marks dropped(list.count ? each.facts->num_rows() : 0);
        int64_t kept = list.mark(dropped, each.facts->num_rows());
        readers.run(columns.size(), [&](size_t col) {
            auto level = std::ranges::find(levels, columns[col]);
            int group = level == levels.end() ? -1 : static_cast<int>(level - levels.begin());
            value_run run{to, single, (static_cast<int64_t>(col) * rows + done) * size};
            each.read(columns[col], [&](const arrow::Array &stored, int64_t row) {
                cells batch(stored);
                if (batch.put(run, group, {each, columns[col], row}, dropped))
                    kinds[col] |= 1 + batch.words;
            });
            run.flush();
            if (kinds[col] == 3)
                throw std::runtime_error(
                    "a column has numbers in some parts and strings in others");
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
        int stored_columns = part(json_array_get(files, 0)).stored_columns;
        for (int column : levels)
            if (int key = column - stored_columns; key >= 0)
                keys.fields.at(key) = keys.fields.at(key)->WithType(arrow::utf8());
    }
    team readers{count_in(request, "threads"), count_in(request, "column_bytes")};
    if (json_object_get(request, "check"))
        return list_incomplete_rows(request, files, readers);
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
