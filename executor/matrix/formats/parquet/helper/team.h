/* Threads that read a column each, within the memory that one column may need. */
#ifndef MATFIT_MATRIX_FORMATS_PARQUET_HELPER_TEAM_H
#define MATFIT_MATRIX_FORMATS_PARQUET_HELPER_TEAM_H

#include <atomic>
#include <functional>
#include <malloc.h>
#include <mutex>
#include <thread>

#include <arrow/memory_pool.h>

/* Refuses a thread more than its share, and all of them more than `most`. It aligns blocks itself:
 * glibc's memalign does not reuse a freed block for the next of its size, and the heap grows. */
struct shared_pool : arrow::ProxyMemoryPool {
    static inline thread_local int64_t left = INT64_MAX / 2;
    static inline thread_local bool has_refused;
    int64_t most = INT64_MAX / 2;
    std::atomic<int64_t> held = 0;
    std::atomic<bool> is_full = false;

    shared_pool() : ProxyMemoryPool(arrow::system_memory_pool())
    {
    }

    arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t **out) override
    {
        if (held + size > most)
            is_full = true;
        has_refused |= size > left;
        auto *block =
            is_full || size > left ? nullptr : static_cast<uint8_t *>(malloc(size + alignment));
        if (!block)
            return arrow::Status::OutOfMemory("a page is too large for the memory");
        left -= size;
        held += size;
        *out = block + alignment - reinterpret_cast<uintptr_t>(block) % alignment;
        reinterpret_cast<uint8_t **>(*out)[-1] = block;
        return arrow::Status::OK();
    }

    /* For a moment it holds both. */
    arrow::Status Reallocate(int64_t old_size, int64_t size, int64_t alignment,
                             uint8_t **out) override
    {
        uint8_t *old = *out;
        ARROW_RETURN_NOT_OK(Allocate(size, alignment, out));
        std::copy_n(old, std::min(old_size, size), *out);
        Free(old, old_size, alignment);
        return arrow::Status::OK();
    }

    void Free(uint8_t *buffer, int64_t size, int64_t /*alignment*/) override
    {
        left += size;
        held -= size;
        free(reinterpret_cast<uint8_t **>(buffer)[-1]);
    }
};

inline shared_pool pool;

/* A footer bounds a page only by its whole chunk, and most pages are far smaller. So the threads
 * divide that bound; when one runs short, half as many take up the unfinished columns. */
struct team {
    static constexpr int64_t LEAST_SHARE = 4 << 20;
    int64_t threads, bytes;

    using task = std::function<void(size_t)>;

    /* Throws what the first column that failed threw. A task may be run again from its start. */
    void run(size_t count, const task &work)
    {
        std::vector<char> done(count);
        threads = std::max<int64_t>(1, std::min(threads, bytes / LEAST_SHARE));
        while (!attempt(done, work)) {
            threads = std::min<int64_t>(threads, static_cast<int64_t>(count)) / 2;
            malloc_trim(0);
        }
    }

  private:
    bool attempt(std::vector<char> &done, const task &work) const
    {
        int64_t size = std::min(threads, static_cast<int64_t>(done.size()));
        std::atomic<size_t> next = 0;
        std::mutex lock;
        std::exception_ptr failure;
        size_t failed = done.size();
        bool ran_short = false;
        auto serve = [&] {
            if (size > 1)
                shared_pool::left = bytes / size;
            for (size_t i; (i = next++) < done.size();)
                try {
                    if (!done[i])
                        work(i);
                    done[i] = true;
                } catch (...) {
                    std::scoped_lock held(lock);
                    next = done.size();
                    ran_short |= shared_pool::has_refused;
                    failure = i < failed ? std::current_exception() : failure;
                    failed = std::min(i, failed);
                }
        };
        std::vector<std::jthread> members;
        for (int64_t i = 0; size > 1 && i < size; i++)
            members.emplace_back(serve);
        if (members.empty())
            serve();
        members.clear();
        if (failure && !ran_short)
            std::rethrow_exception(failure);
        return !failure;
    }
};

#endif
