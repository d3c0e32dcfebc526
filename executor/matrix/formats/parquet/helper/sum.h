/* Summing the rows into a Gram matrix, with every column open at once. */
#ifndef MATFIT_MATRIX_FORMATS_PARQUET_HELPER_SUM_H
#define MATFIT_MATRIX_FORMATS_PARQUET_HELPER_SUM_H

#include "matrix/formats/parquet/helper/cells.h"

#include <omp.h>

extern "C" {
#include "matrix/gram.h"
}

constexpr int64_t SUMMED_ROWS = 4096, SHARE_ROWS = 256;
/* Writers end a page just past a megabyte, or at 20000 rows. One read takes the second kind. */
constexpr int64_t USUAL_PAGE_BYTES = 1040 << 10, OPEN_READ_BYTES = 176 << 10;

/* What a column is likely to hold while it is open: a page as it is stored, a page or the
 * dictionary decompressed, and the dictionary decoded. */
inline int64_t open_bytes(const parquet::ColumnChunkMetaData &chunk)
{
    int64_t pages = 0, all = chunk.total_uncompressed_size();
    for (const parquet::PageEncodingStats &each : chunk.encoding_stats())
        pages += each.count;
    int64_t page = std::min(all / std::max<int64_t>(pages - 1, 1), USUAL_PAGE_BYTES);
    int64_t dictionary = chunk.has_dictionary_page() ? std::min(all, USUAL_PAGE_BYTES) : 0;
    return std::max(page, OPEN_READ_BYTES) + std::max(page, dictionary) + dictionary;
}

inline void note_open_bytes(json_t *columns, const table_part &each)
{
    for (int column = 0; column < each.schema->num_fields(); column++) {
        int leaf = column < each.stored_columns
                       ? each.reader->manifest().schema_fields[column].column_index
                       : -1;
        int64_t bytes = 0;
        for (int group = 0; leaf >= 0 && group < each.facts->num_row_groups(); group++)
            bytes = std::max(bytes, open_bytes(*each.facts->RowGroup(group)->ColumnChunk(leaf)));
        bytes += 4 * SUMMED_ROWS * sizeof(double);
        json_t *facts = json_array_get(columns, column);
        json_object_set_new(facts, "open_bytes",
                            json_integer(std::max(bytes, count_in(facts, "open_bytes"))));
    }
}

/* A column's values for a sum, a batch of rows at a time. */
struct open_column {
    int number, group;
    std::unique_ptr<parquet::arrow::ColumnReader> reader;
    std::vector<double> values, ready; /* being read, and being summed */
    int kinds = 0;

    void put(const double *more, int64_t count)
    {
        values.insert(values.end(), more, more + count);
    }

    void read(const table_part &each, int64_t first, const row_marks &dropped)
    {
        each.read(number, reader.get(), first,
                  std::min(first + SUMMED_ROWS, each.facts->num_rows()),
                  [&](const arrow::Array &stored, int64_t row) {
                      cells batch(stored);
                      if (batch.put(*this, group, {each, number, row}, dropped))
                          note_kind(kinds, batch);
                  });
    }
};

struct summation {
    std::vector<open_column> columns;
    std::vector<std::vector<double>> grams; /* one for each thread */

    gram *of(size_t thread)
    {
        return reinterpret_cast<gram *>(grams[thread].data());
    }

    void add_share(size_t share)
    {
        gram *own = of(omp_get_thread_num());
        size_t end = std::min<size_t>((share + 1) * SHARE_ROWS, columns[0].ready.size());
        for (size_t row = share * SHARE_ROWS; row < end; row++) {
            double *to = gram_next_row(own);
            for (const open_column &column : columns)
                *to++ = column.ready[row];
            gram_add(own);
        }
    }

    /* Reads the batch from row `first`, and meanwhile sums the last one. Throws what the first
     * column that failed threw. */
    void advance(const table_part &each, int64_t first, const row_marks &dropped)
    {
        std::vector<std::exception_ptr> failures(columns.size());
        for (open_column &column : columns) {
            column.ready.swap(column.values);
            column.values.clear();
        }
#pragma omp parallel for schedule(dynamic) num_threads(grams.size())
        for (size_t task = 0; task < columns.size() + SUMMED_ROWS / SHARE_ROWS; task++)
            try {
                if (task < columns.size())
                    columns[task].read(each, first, dropped);
                else
                    add_share(task - columns.size());
            } catch (...) {
                failures[task] = std::current_exception();
            }
        for (const std::exception_ptr &failure : failures)
            if (failure)
                std::rethrow_exception(failure);
    }

    void add_files(const json_t *request, const json_t *files)
    {
        dropped_rows list(request);
        for (size_t i = 0; i < json_array_size(files) && !of(0)->is_spoilt; i++) {
            table_part each(json_array_get(files, i), true, OPEN_READ_BYTES);
            row_marks dropped(list.count ? each.facts->num_rows() : 0);
            list.mark(dropped, each.facts->num_rows());
            for (open_column &column : columns)
                column.reader = each.open(column.number);
            for (int64_t row = 0; row < each.facts->num_rows() + SUMMED_ROWS && !of(0)->is_spoilt;
                 row += SUMMED_ROWS)
                advance(each, row, dropped);
            for (open_column &column : columns)
                column.reader.reset();
        }
    }
};

inline json_t *sum_rows(const json_t *request, const json_t *files, int64_t threads)
{
    file shared;
    uint64_t bytes = 0;
    summation sum;
    check(file_open(&shared, json_string_value(json_object_get(request, "gram")), FILE_UPDATE));
    check(file_size(&shared, &bytes));
    sum.grams.assign(threads, std::vector<double>(bytes / sizeof(double)));
    for (int64_t thread = 0; thread < threads; thread++)
        check(file_read(&shared, sum.of(thread), bytes, 0));
    for (int column : columns_in(request, "sum"))
        sum.columns.push_back(
            {column, group_of(columns_in(request, "levels"), column), {}, {}, {}});
    mallopt(M_MMAP_THRESHOLD, TRANSFER_BYTES); /* dictionaries would leave holes in the heap */
    pool.most = count_in(request, "row_bytes");
    try {
        sum.add_files(request, files);
    } catch (...) {
        if (!pool.is_full)
            throw;
        sum.of(0)->is_spoilt = true;
    }
    for (int64_t thread = 0; thread < threads; thread++)
        gram_merge(sum.of(0), sum.of(thread));
    if (!sum.of(0)->is_spoilt && sum.of(0)->rows != count_in(request, "rows"))
        throw std::runtime_error("changed while it was being read");
    check(file_write(&shared, sum.of(0), bytes, 0));
    return json_pack("{s:o}", "levels", levels_found());
}

#endif
