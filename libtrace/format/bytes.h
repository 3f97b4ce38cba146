/* Varints and strings, in and out of a block's body. */
#ifndef EMBER_FORMAT_BYTES_H
#define EMBER_FORMAT_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { EMBER_MAX_VARINT_BYTES = 10 };

static inline uint64_t ember_zigzag(uint64_t difference)
{
    return (difference << 1) ^ (0 - (difference >> 63));
}

static inline uint64_t ember_unzigzag(uint64_t code)
{
    return (code >> 1) ^ (0 - (code & 1));
}

/* The writers return the next free byte. The caller has made room. */
static inline uint8_t *ember_put_varint(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

static inline uint8_t *ember_put_string(uint8_t *out, const char *text, size_t max_bytes)
{
    const size_t length = strnlen(text, max_bytes);
    memcpy(out, text, length);
    out[length] = 0;
    return out + length + 1;
}

/* Untrusted bytes. A read that fails sets `bad` and gives 0 or "", so the caller need check only
 * once, at the end. */
struct ember_source {
    const uint8_t *at, *end;
    bool bad;
};

static inline uint64_t ember_get_varint(struct ember_source *source)
{
    uint64_t value = 0;
    for (uint32_t shift = 0; shift < 64 && source->at < source->end; shift += 7) {
        const uint8_t byte = *source->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    source->bad = true;
    return 0;
}

static inline uint32_t ember_get_up_to(struct ember_source *source, uint32_t max)
{
    const uint64_t value = ember_get_varint(source);
    source->bad |= value > max;
    return value > max ? 0 : (uint32_t)value;
}

/* NULL if there are not that many. */
static inline const uint8_t *ember_get_bytes(struct ember_source *source, size_t count)
{
    if (count > (size_t)(source->end - source->at)) {
        source->bad = true;
        return NULL;
    }
    source->at += count;
    return source->at - count;
}

static inline const char *ember_get_string(struct ember_source *source, size_t max_bytes)
{
    const size_t left = (size_t)(source->end - source->at);
    const uint8_t *nul = memchr(source->at, 0, left <= max_bytes ? left : max_bytes + 1);
    if (nul == NULL) {
        source->bad = true;
        return "";
    }
    return (const char *)ember_get_bytes(source, (size_t)(nul - source->at) + 1);
}

#endif
