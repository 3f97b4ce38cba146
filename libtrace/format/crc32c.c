#include "format/crc32c.h"

#include <string.h>

#if defined(__x86_64__)
#include <nmmintrin.h>
#include <sys/platform/x86.h>
#define WITH_INSTRUCTION __attribute__((target("sse4.2")))
/* __builtin_cpu_supports() runs CPUID at each program start, which is slow in a virtual
 * machine. */
#define HAS_INSTRUCTION() CPU_FEATURE_ACTIVE(SSE4_2)
#define CRC_WORD(crc, word) ((uint32_t)_mm_crc32_u64(crc, word))
#define CRC_BYTE(crc, byte) _mm_crc32_u8(crc, byte)
#elif defined(__AARCH64EL__) && !defined(__clang__)
#include <arm_acle.h>
#include <sys/auxv.h>
#define WITH_INSTRUCTION __attribute__((target("+crc")))
#define HAS_INSTRUCTION() ((getauxval(AT_HWCAP) & HWCAP_CRC32) != 0)
#define CRC_WORD(crc, word) __crc32cd(crc, word)
#define CRC_BYTE(crc, byte) __crc32cb(crc, byte)
#endif

/* The table is for half a byte, so that the compiler can work it out and nothing needs setting up.
 */
#define BIT(crc) (((crc) >> 1) ^ (((crc)&1U) * 0x82f63b78U))
#define NIBBLE(value) BIT(BIT(BIT(BIT((uint32_t)(value)))))
#define FOUR(first) NIBBLE(first), NIBBLE((first) + 1), NIBBLE((first) + 2), NIBBLE((first) + 3)
static const uint32_t of_nibble[16] = {FOUR(0), FOUR(4), FOUR(8), FOUR(12)};

uint32_t ember_crc32c_plain(const uint8_t *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < size; i++) {
        crc ^= bytes[i];
        crc = (crc >> 4) ^ of_nibble[crc & 15];
        crc = (crc >> 4) ^ of_nibble[crc & 15];
    }
    return ~crc;
}

#ifdef WITH_INSTRUCTION
WITH_INSTRUCTION static uint32_t by_words(const uint8_t *bytes, size_t size)
{
    uint32_t crc = UINT32_MAX;
    for (; size >= 8; bytes += 8, size -= 8) {
        uint64_t word = 0;
        memcpy(&word, bytes, sizeof word);
        crc = CRC_WORD(crc, word);
    }
    for (size_t i = 0; i < size; i++)
        crc = CRC_BYTE(crc, bytes[i]);
    return ~crc;
}
#endif

uint32_t ember_crc32c(const uint8_t *bytes, size_t size)
{
#ifdef WITH_INSTRUCTION
    if (HAS_INSTRUCTION())
        return by_words(bytes, size);
#endif
    return ember_crc32c_plain(bytes, size);
}
