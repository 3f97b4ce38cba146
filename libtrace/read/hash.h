/* What the reader's hash tables share. Each chains numbered entries from an array of buckets. */
#ifndef EMBER_READ_HASH_H
#define EMBER_READ_HASH_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "format/crc32c.h"

/* Mixes `size_bytes` more bytes into `hash`, which starts as 0. */
static inline uint32_t ember_hash_bytes(uint32_t hash, const void *bytes, size_t size_bytes)
{
    /* A checksum is linear, so the product keeps regular keys from sharing their low bits. */
    const uint64_t mixed = (uint64_t)hash << 32 | ember_crc32c(bytes, size_bytes);
    return (uint32_t)(mixed * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* Replaces the buckets with twice as many empty ones, for the caller to fill again. Without memory
 * it changes nothing and returns false, and the chains only grow longer. */
static inline bool ember_double_buckets(uint32_t **buckets, uint32_t *count)
{
    uint32_t *const doubled = calloc(2 * (size_t)*count, sizeof *doubled);
    if (doubled == NULL)
        return false;
    free(*buckets);
    *buckets = doubled;
    *count *= 2;
    return true;
}

#endif
