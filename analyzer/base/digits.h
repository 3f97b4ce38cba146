/* Writes a number in decimal, where printf would take most of the time of an output. */
#ifndef ANALYZER_BASE_DIGITS_H
#define ANALYZER_BASE_DIGITS_H

#include <glib.h>
#include <stdint.h>

static inline GString *digits_append(GString *out, uint64_t value)
{
    char digits[20];
    char *const end = digits + sizeof digits, *first = end;
    do
        *--first = (char)('0' + value % 10);
    while ((value /= 10) != 0);
    return g_string_append_len(out, first, end - first);
}

static inline GString *digits_append_signed(GString *out, int64_t value)
{
    return value < 0 ? digits_append(g_string_append_c(out, '-'), 0 - (uint64_t)value)
                     : digits_append(out, (uint64_t)value);
}

#endif
