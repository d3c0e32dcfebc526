/* One file of a table, with the columns that its folders give. */
#ifndef MATFIT_MATRIX_FORMATS_PARQUET_HELPER_PART_H
#define MATFIT_MATRIX_FORMATS_PARQUET_HELPER_PART_H

#include <algorithm>
#include <cmath>
#include <optional>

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
}

constexpr int64_t BATCH_ROWS = 16384, SAMPLED_ROWS = 65536;

inline const char *current_path = "matfit-parquet";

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
};

inline partitions keys;

struct table_part {
    std::unique_ptr<parquet::arrow::FileReader> reader;
    std::shared_ptr<parquet::FileMetaData> facts;
    std::shared_ptr<arrow::Schema> schema;
    int stored_columns;

    /* With `coded`, strings come as a dictionary and its codes. */
    explicit table_part(const json_t *entry, bool coded = false,
                        int64_t read_bytes = TRANSFER_BYTES)
    {
        current_path = json_string_value(json_array_get(entry, 0));
        parquet::ReaderProperties stored(&pool);
        stored.enable_buffered_stream();
        stored.set_buffer_size(read_bytes);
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

    using taker = std::function<void(const arrow::Array &, int64_t)>;

    /* NULL for a column that the folders give. */
    std::unique_ptr<parquet::arrow::ColumnReader> open(int column) const
    {
        std::unique_ptr<parquet::arrow::ColumnReader> values;
        if (column < stored_columns)
            check(reader->GetColumn(column, &values));
        return values;
    }

    /* Gives `take` each batch of an open column from `row` to `end`, and its first row. */
    void read(int column, parquet::arrow::ColumnReader *values, int64_t row, int64_t end,
              const taker &take) const
    {
        while (row < end) {
            std::shared_ptr<arrow::ChunkedArray> batches;
            int64_t count = std::min(BATCH_ROWS, end - row);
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

    void read(int column, const taker &take) const
    {
        read(column, open(column).get(), 0, facts->num_rows(), take);
    }
};

inline int64_t count_in(const json_t *request, const char *key)
{
    return json_integer_value(json_object_get(request, key));
}

inline std::string kind_of(const arrow::DataType &type)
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

#endif
