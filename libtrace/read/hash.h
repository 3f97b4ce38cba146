/* The hash of the reader's tables. */
#ifndef EMBER_READ_HASH_H
#define EMBER_READ_HASH_H

#include <stddef.h>
#include <stdint.h>

#include "format/crc32c.h"

/* Mixes `size_bytes` more bytes into `hash`, which starts as 0. */
static inline uint32_t ember_hash_bytes(uint32_t hash, const void *bytes, size_t size_bytes)
{
    /* A checksum is linear, so the product keeps regular keys from sharing their low bits. */
    const uint64_t mixed = (uint64_t)hash << 32 | ember_crc32c(bytes, size_bytes);
    return (uint32_t)(mixed * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

#endif
