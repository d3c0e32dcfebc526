#include "jobs/linear/dense/panels/packing.h"

#include "base/sizes.h"

uint64_t packed_bytes(struct view view)
{
    return bytes_mul3(view.rows, view.cols, element_size(view.type));
}

/* A piece is the end of one column, some whole ones, and the start of another. */
static int transfer(const struct packer *packer, struct view view, uint64_t at, uint64_t count,
                    bool packing)
{
    struct device *device = packer->device;
    int64_t size = (int64_t)element_size(view.type);
    int64_t first = (int64_t)at / size, entries = (int64_t)count / size;
    for (int64_t done = 0; done < entries;) {
        int64_t row = (first + done) % view.rows, left = entries - done;
        int64_t rows = min64(view.rows - row, left), cols = rows == view.rows ? left / rows : 1;
        struct view block = view_block(view, row, (first + done) / view.rows, rows, cols);
        struct view packed = view_of((char *)packer->piece + done * size, view.type, rows, cols);
        device->ops->copy(device, packer->lane, packing ? packed : block, packing ? block : packed);
        done += rows * cols;
    }
    return device->ops->wait(device, device->ops->record(device, packer->lane));
}

int pack(const struct packer *packer, struct view from, uint64_t at, uint64_t count)
{
    return transfer(packer, from, at, count, true);
}

int unpack(const struct packer *packer, struct view to, uint64_t at, uint64_t count)
{
    return transfer(packer, to, at, count, false);
}
