#include "matrix/staging/files/byte_stream.h"

#include "base/status.h"
#include "matrix/staging/files/data_file.h"

#include <string.h>

int byte_stream_open(struct byte_stream *stream, const char *path, char *coded)
{
    uint64_t got;
    *stream = (struct byte_stream){.file = &stream->own, .coded = coded};
    TRY(file_open(&stream->own, path, FILE_INPUT));
    TRY(file_size(stream->file, &stream->end));
    TRY(file_read_some(stream->file, coded, FILE_ALIGN, 0, &got));
    if (got >= 2 && !memcmp(coded, "\x1f\x8b", 2))
        stream->coding = CODING_GZIP;
    /* pzstd begins with a skippable frame. */
    if (got >= 4 && (!memcmp(coded, "\x28\xb5\x2f\xfd", 4) || !memcmp(coded, "P*M\x18", 4)))
        stream->coding = CODING_ZSTD;
    if (got >= 10 && !memcmp(coded, "BZh", 3) &&
        (!memcmp(coded + 4, "1AY&SY", 6) || !memcmp(coded + 4, "\x17rE8P\x90", 6)))
        stream->coding = CODING_BZIP2;
    if (got >= 6 && !memcmp(coded, "\3757zXZ", 6))
        stream->coding = CODING_XZ;
    return STATUS_OK;
}

static int damaged(const struct byte_stream *stream, const char *cause)
{
    return fail(STATUS_INPUT, "%s: cannot decompress near byte %ju: %s", stream->file->path,
                (uintmax_t)stream->offset, cause);
}

static int no_memory(const struct byte_stream *stream)
{
    return fail(STATUS_SYSTEM, "%s: no memory to decompress it", stream->file->path);
}

static int step_zlib(struct byte_stream *stream, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    z_stream *zlib = &stream->zlib;
    int window_bits = stream->coding == CODING_GZIP   ? MAX_WBITS + 16
                      : stream->coding == CODING_ZLIB ? MAX_WBITS
                                                      : -MAX_WBITS;
    if (!zlib->state && inflateInit2(zlib, window_bits) != Z_OK)
        return no_memory(stream);
    stream->decoder_bytes = 64 * KIB;
    zlib->next_in = (Bytef *)in->src;
    zlib->avail_in = in->size;
    zlib->next_out = (Bytef *)out->dst + out->pos;
    zlib->avail_out = out->size - out->pos;
    int result = inflate(zlib, Z_NO_FLUSH);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return damaged(stream, zlib->msg ? zlib->msg : zError(result));
    in->pos = in->size - zlib->avail_in;
    out->pos = out->size - zlib->avail_out;
    stream->within_frame = result != Z_STREAM_END;
    if (!stream->within_frame)
        inflateReset(zlib); /* another member may follow */
    return STATUS_OK;
}

static int step_zstd(struct byte_stream *stream, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    if (!stream->zstd)
        stream->zstd = ZSTD_createDStream();
    if (!stream->zstd)
        return no_memory(stream);
    size_t result = ZSTD_decompressStream(stream->zstd, out, in);
    stream->within_frame = result != 0;
    stream->decoder_bytes = ZSTD_sizeof_DStream(stream->zstd);
    return ZSTD_isError(result) ? damaged(stream, ZSTD_getErrorName(result)) : STATUS_OK;
}

static int step_bzip2(struct byte_stream *stream, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    bz_stream *bzip2 = &stream->bzip2;
    if (!bzip2->state && BZ2_bzDecompressInit(bzip2, 0, 0) != BZ_OK)
        return no_memory(stream);
    stream->decoder_bytes = 4 * MIB;
    bzip2->next_in = (char *)in->src;
    bzip2->avail_in = in->size;
    bzip2->next_out = (char *)out->dst + out->pos;
    bzip2->avail_out = out->size - out->pos;
    int result = BZ2_bzDecompress(bzip2);
    if (result != BZ_OK && result != BZ_STREAM_END)
        return result == BZ_MEM_ERROR ? no_memory(stream) : damaged(stream, "it is damaged");
    in->pos = in->size - bzip2->avail_in;
    out->pos = out->size - bzip2->avail_out;
    stream->within_frame = result != BZ_STREAM_END;
    if (!stream->within_frame)
        BZ2_bzDecompressEnd(bzip2); /* pbzip2 writes several streams */
    return STATUS_OK;
}

static int step_xz(struct byte_stream *stream, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    lzma_stream *xz = &stream->xz;
    if (!stream->within_frame && lzma_stream_decoder(xz, 129 * MIB, LZMA_CONCATENATED) != LZMA_OK)
        return no_memory(stream);
    xz->next_in = in->src;
    xz->avail_in = in->size;
    xz->next_out = (uint8_t *)out->dst + out->pos;
    xz->avail_out = out->size - out->pos;
    lzma_ret result = lzma_code(xz, in->size ? LZMA_RUN : LZMA_FINISH);
    if (result == LZMA_MEM_ERROR)
        return no_memory(stream);
    if (result != LZMA_OK && result != LZMA_STREAM_END && result != LZMA_BUF_ERROR)
        return damaged(stream, result == LZMA_MEMLIMIT_ERROR ? "its dictionary is over 128M"
                                                             : "it is damaged");
    in->pos = in->size - xz->avail_in;
    out->pos = out->size - xz->avail_out;
    stream->within_frame = result != LZMA_STREAM_END;
    stream->decoder_bytes = max64(stream->decoder_bytes, lzma_memusage(xz));
    return STATUS_OK;
}

static int (*const steps[])(struct byte_stream *stream, ZSTD_inBuffer *in, ZSTD_outBuffer *out) = {
    [CODING_GZIP] = step_zlib, [CODING_DEFLATE] = step_zlib, [CODING_ZLIB] = step_zlib,
    [CODING_ZSTD] = step_zstd, [CODING_BZIP2] = step_bzip2,  [CODING_XZ] = step_xz};

static int decompress(struct byte_stream *stream, ZSTD_outBuffer *out)
{
    while (out->pos < out->size && (stream->offset < stream->end || stream->within_frame)) {
        if (!stream->held_bytes && stream->offset < stream->end) {
            char *data;
            uint64_t bytes =
                min64(stream->end - stream->offset, CODED_BYTES - stream->offset % FILE_ALIGN);
            TRY(data_file_read(&(struct data_file){.file = *stream->file}, stream->offset, bytes,
                               stream->coded, &data));
            stream->held = data;
            stream->held_bytes = bytes;
        }
        ZSTD_inBuffer in = {stream->held, stream->held_bytes, 0};
        size_t before = out->pos;
        TRY(steps[stream->coding](stream, &in, out));
        stream->held += in.pos;
        stream->held_bytes -= in.pos;
        stream->offset += in.pos;
        if (!in.pos && out->pos == before && stream->within_frame)
            return fail(STATUS_INPUT, "%s: truncated: its compressed data breaks off at byte %ju",
                        stream->file->path, (uintmax_t)stream->offset);
    }
    return STATUS_OK;
}

int byte_stream_read(struct byte_stream *stream, char *to, uint64_t bytes, uint64_t *got)
{
    if (stream->coding != CODING_NONE) {
        ZSTD_outBuffer out = {to, bytes, 0};
        int status = decompress(stream, &out);
        *got = out.pos;
        return status;
    }
    *got = min64(bytes, stream->end - stream->offset);
    stream->offset += *got;
    return file_read(stream->file, to, *got, stream->offset - *got);
}

void byte_stream_close(struct byte_stream *stream)
{
    if (stream->zlib.state)
        inflateEnd(&stream->zlib);
    if (stream->bzip2.state)
        BZ2_bzDecompressEnd(&stream->bzip2);
    lzma_end(&stream->xz);
    ZSTD_freeDStream(stream->zstd);
    file_close(&stream->own);
    *stream = (struct byte_stream){0};
}
