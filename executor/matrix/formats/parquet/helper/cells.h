/* From batches of a column to numbers. */
#ifndef MATFIT_MATRIX_FORMATS_PARQUET_HELPER_CELLS_H
#define MATFIT_MATRIX_FORMATS_PARQUET_HELPER_CELLS_H

#include "matrix/formats/parquet/helper/part.h"

extern "C" {
#include "matrix/staging/class_table.h"
}

inline class_table classes;
inline std::mutex classes_lock;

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
struct batch_place {
    const table_part &in;
    int column;
    int64_t row;

    [[noreturn]] void refuse(int64_t at, const char *why) const
    {
        throw std::runtime_error("row " + std::to_string(row + at + 1) + ", column " +
                                 std::to_string(column + 1) + " (" +
                                 in.schema->field(column)->name() + ") " + why);
    }
};

inline std::shared_ptr<arrow::Array> cast(const arrow::Array &values, const arrow::TypeHolder &type)
{
    arrow::compute::ExecContext context(&pool);
    return checked(
        arrow::compute::Cast(values, type, arrow::compute::CastOptions::Unsafe(), &context));
}

inline int32_t number_of(const label &cell)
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
    double value(int64_t i, int group, const batch_place &where) const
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
    int64_t put(auto &to, int group, const batch_place &where, const row_marks &dropped) const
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

inline std::vector<int> columns_in(const json_t *request, const char *key)
{
    const json_t *list = json_object_get(request, key);
    std::vector<int> columns(json_array_size(list));
    for (size_t i = 0; i < columns.size(); i++)
        columns[i] = static_cast<int>(json_integer_value(json_array_get(list, i)));
    return columns;
}

inline json_t *levels_found()
{
    json_t *levels = json_array();
    for (const label *each = classes.labels; each < classes.labels + classes.count; each++)
        json_array_append_new(levels, json_pack("[i, o]", each->group, label_json(each)));
    return levels;
}

/* Reads the list of incomplete rows, a part at a time. */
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

/* Among the categorical columns, or -1. */
inline int group_of(const std::vector<int> &levels, int column)
{
    auto level = std::ranges::find(levels, column);
    return level == levels.end() ? -1 : static_cast<int>(level - levels.begin());
}

/* 1 for numbers, 2 for words. */
inline void note_kind(int &kinds, const cells &batch)
{
    kinds |= 1 + batch.words;
    if (kinds == 3)
        throw std::runtime_error("a column has numbers in some parts and strings in others");
}

#endif
