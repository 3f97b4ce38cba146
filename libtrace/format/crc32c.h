/* CRC-32C (Castagnoli), as iSCSI and ext4 use it. Safe on any thread, and in a signal handler. */
#ifndef EMBER_FORMAT_CRC32C_H
#define EMBER_FORMAT_CRC32C_H

#include <stddef.h>
#include <stdint.h>

uint32_t ember_crc32c(const uint8_t *bytes, size_t size);

/* The same, without the processor's instruction. */
uint32_t ember_crc32c_plain(const uint8_t *bytes, size_t size);

#endif
