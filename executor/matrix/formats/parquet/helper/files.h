/* The helper's reads and writes. They are direct, since the page cache counts against the job. */
#ifndef MATFIT_MATRIX_FORMATS_PARQUET_HELPER_FILES_H
#define MATFIT_MATRIX_FORMATS_PARQUET_HELPER_FILES_H

#include "matrix/formats/parquet/helper/team.h"

#include <arrow/buffer.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/config.h>
#include <jansson.h>

extern "C" {
#include "base/status.h"
#include "matrix/staging/files/data_file.h"
}

constexpr int64_t PAGE = FILE_ALIGN, TRANSFER_BYTES = 512 << 10;

/* For the executor's functions, which have recorded their message. */
inline void check(int status)
{
    if (status)
        throw static_cast<enum status>(status);
}

inline void check(const arrow::Status &status)
{
    if (!status.ok())
        throw std::runtime_error(status.message());
}

template <typename Value> Value checked(arrow::Result<Value> result)
{
    check(result.status());
    return std::move(result).ValueUnsafe();
}

/* Whole pages from the pool. */
struct pages {
    std::unique_ptr<arrow::Buffer> buffer;
    char *data;

    explicit pages(int64_t bytes)
        : buffer(checked(arrow::AllocateBuffer(bytes, PAGE, &pool))),
          data(reinterpret_cast<char *>(buffer->mutable_data()))
    {
    }
};

struct input_file : arrow::io::RandomAccessFile {
    using buffer_result = arrow::Result<std::shared_ptr<arrow::Buffer>>;
    data_file stored = {};
    uint64_t size = 0;
    int64_t position = 0;

    explicit input_file(const char *path)
    {
        check(file_open(&stored.file, path, FILE_INPUT));
        check(file_size(&stored.file, &size));
    }

    ~input_file() override
    {
        data_file_close(&stored);
    }

    int64_t copy(int64_t offset, int64_t bytes, void *to) const
    {
        bytes = std::max<int64_t>(0, std::min(bytes, static_cast<int64_t>(size) - offset));
        static thread_local pages transfer(TRANSFER_BYTES + 2 * PAGE);
        for (int64_t done = 0; done < bytes; done += TRANSFER_BYTES) {
            int64_t count = std::min(TRANSFER_BYTES, bytes - done);
            char *data;
            check(data_file_read(&stored, offset + done, count, transfer.data, &data));
            memcpy(static_cast<char *>(to) + done, data, count);
        }
        return bytes;
    }

    buffer_result fetch(int64_t offset, int64_t bytes) const
    {
        std::shared_ptr<arrow::Buffer> all = checked(arrow::AllocateBuffer(bytes, &pool));
        return arrow::SliceBuffer(all, 0, copy(offset, bytes, all->mutable_data()));
    }

#if ARROW_VERSION_MAJOR >= 25 /* in older ones, threads take turns to seek and read */
    using RandomAccessFile::ReadAt;

    arrow::Result<int64_t> ReadAt(int64_t offset, int64_t bytes, bool may_be_short,
                                  void *to) override
    {
        int64_t got = copy(offset, bytes, to);
        if (got < bytes && !may_be_short)
            return arrow::Status::IOError("is truncated");
        return got;
    }

    buffer_result ReadAt(int64_t offset, int64_t bytes, bool may_be_short) override
    {
        if (bytes > static_cast<int64_t>(size) - offset && !may_be_short)
            return arrow::Status::IOError("is truncated");
        return fetch(offset, bytes);
    }
#endif

    arrow::Result<int64_t> Read(int64_t bytes, void *to) override
    {
        return copy(std::exchange(position, position + bytes), bytes, to);
    }

    buffer_result Read(int64_t bytes) override
    {
        return fetch(std::exchange(position, position + bytes), bytes);
    }

    arrow::Status Seek(int64_t offset) override
    {
        position = offset;
        return arrow::Status::OK();
    }

    arrow::Result<int64_t> Tell() const override
    {
        return position;
    }

    arrow::Result<int64_t> GetSize() override
    {
        return static_cast<int64_t>(size);
    }

    arrow::Status Close() override
    {
        return arrow::Status::OK();
    }

    bool closed() const override
    {
        return false;
    }
};

/* One of the executor's scratch files, from the paths of its data and its checksums, and its name.
 */
inline data_file open_scratch(const json_t *paths)
{
    auto text = [&](size_t i) { return json_string_value(json_array_get(paths, i)); };
    data_file file;
    check(data_file_borrow(&file, text(0), text(1), text(2)));
    return file;
}

/* A scratch file that several threads fill with runs of bytes. A page in which two runs meet waits
 * here, until another takes its slot. */
struct output_file {
    static constexpr int64_t SLOTS = 251;
    data_file stored;
    std::mutex lock;
    pages held{SLOTS * PAGE};
    std::vector<int64_t> offsets = std::vector<int64_t>(SLOTS, -1);

    explicit output_file(const json_t *paths) : stored(open_scratch(paths))
    {
    }

    void write_slot(int64_t slot)
    {
        if (offsets[slot] >= 0)
            check(data_file_write(&stored, held.data + slot * PAGE, PAGE, offsets[slot]));
    }

    void write_within_page(const char *data, int64_t bytes, int64_t offset)
    {
        std::scoped_lock guard(lock);
        int64_t slot = offset / PAGE % SLOTS, start = offset - offset % PAGE;
        char *page = held.data + slot * PAGE;
        if (offsets[slot] != start) {
            write_slot(slot);
            check(data_file_read_or_zero(&stored, start, page));
            offsets[slot] = start;
        }
        memcpy(page + offset % PAGE, data, bytes);
    }

    /* `data` lies within its page as `offset` does. */
    void write(const char *data, int64_t bytes, int64_t offset)
    {
        int64_t head = std::min(bytes, (PAGE - offset % PAGE) % PAGE), tail = (bytes - head) % PAGE;
        if (head)
            write_within_page(data, head, offset);
        check(data_file_write(&stored, data + head, bytes - head - tail, offset + head));
        if (tail)
            write_within_page(data + bytes - tail, tail, offset + bytes - tail);
    }

    void finish()
    {
        for (int64_t slot = 0; slot < SLOTS; slot++)
            write_slot(slot);
        check(data_file_give_back(&stored));
    }
};

/* One thread's run of values in an output_file. */
struct value_run {
    output_file &to;
    bool single;
    int64_t offset, first = offset % PAGE, used = first;
    pages buffer{TRANSFER_BYTES};

    void put(const double *values, int64_t count)
    {
        for (int64_t size = single ? sizeof(float) : sizeof(double), step; count; count -= step) {
            step = std::min(count, (TRANSFER_BYTES - used) / size);
            if (single)
                std::copy_n(values, step, reinterpret_cast<float *>(buffer.data + used));
            else
                memcpy(buffer.data + used, values, step * size);
            values += step;
            if ((used += step * size) == TRANSFER_BYTES)
                flush();
        }
    }

    /* Once more, after the last values. */
    void flush()
    {
        to.write(buffer.data + first, used - first, offset);
        offset += used - first;
        first = used = 0;
    }
};

#endif
