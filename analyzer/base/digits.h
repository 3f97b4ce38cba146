/* Writes a number in decimal, where printf would take most of the time of an output. */
#ifndef ANALYZER_BASE_DIGITS_H
#define ANALYZER_BASE_DIGITS_H

#include <glib.h>
#include <stdint.h>
#include <string.h>

enum { DIGITS_MOST_BYTES = 20 }; /* of any 64-bit number, with its sign */

/* Writes the last `count` digits of a number, with zeros in front, and returns their end. */
static inline char *digits_put_exactly(char *at, uint64_t value, uint32_t count)
{
    static const char pairs[] =
        "0001020304050607080910111213141516171819202122232425262728293031323334"
        "3536373839404142434445464748495051525354555657585960616263646566676869"
        "707172737475767778798081828384858687888990919293949596979899";
    uint32_t left = count;
    for (; left >= 2; left -= 2, value /= 100)
        memcpy(at + left - 2, pairs + value % 100 * 2, 2);
    if (left > 0)
        *at = (char)('0' + value % 10);
    return at + count;
}

static inline uint32_t digits_count(uint64_t value)
{
    uint32_t count = 1;
    for (; value >= 10000; value /= 10000)
        count += 4;
    return count + (value >= 10) + (value >= 100) + (value >= 1000);
}

/* These return the end of what they wrote, which has no NUL. */
static inline char *digits_put(char *at, uint64_t value)
{
    return digits_put_exactly(at, value, digits_count(value));
}

static inline char *digits_put_signed(char *at, int64_t value)
{
    if (value < 0)
        *at++ = '-';
    return digits_put(at, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

/* `scaled` over 10 to the power of `places`, which is not 0, with no needless zeros: "1.5", "2.0".
 * It needs room for two bytes more than its digits or its places. */
static inline char *digits_put_decimal(char *at, uint64_t scaled, uint32_t places)
{
    const uint32_t count = MAX(digits_count(scaled), places + 1);
    char *end = digits_put_exactly(at + 1, scaled, count);
    for (uint32_t whole = count - places; whole > 0; whole--, at++)
        at[0] = at[1];
    *at = '.';
    while (end[-1] == '0' && end[-2] != '.')
        end--;
    return end;
}

static inline GString *digits_append(GString *out, uint64_t value)
{
    char digits[DIGITS_MOST_BYTES];
    return g_string_append_len(out, digits, digits_put(digits, value) - digits);
}

#endif
