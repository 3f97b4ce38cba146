#include "base/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* Three significant digits, in the largest of `units` (each 1000 of the last) that fits. */
static struct quantity scaled(double value, const char *const *units, uint32_t unit_count)
{
    uint32_t unit = 0;
    for (; unit + 1 < unit_count && fabs(value) >= 999.5; unit++)
        value /= 1000;
    const double size = fabs(value);
    const bool whole = size >= 99.95 || (unit == 0 && (size >= 9.995 || size == floor(size)));
    struct quantity result;
    g_ascii_formatd(result.text, sizeof result.text,
                    whole           ? "%.0f"
                    : size >= 9.995 ? "%.1f"
                                    : "%.2f",
                    value);
    g_strlcat(result.text, units[unit], sizeof result.text);
    return result;
}

struct quantity units_time(double ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return ns == 0 ? (struct quantity){"0"} : scaled(ns, units, G_N_ELEMENTS(units));
}

struct quantity units_bytes(double bytes)
{
    static const char *const units[] = {" B", " kB", " MB", " GB", " TB", " PB", " EB"};
    return scaled(bytes, units, G_N_ELEMENTS(units));
}

struct quantity units_count(uint64_t count)
{
    char digits[24];
    const int32_t length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct quantity result = {""};
    char *out = result.text;
    for (int32_t i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

struct quantity units_share(double share)
{
    struct quantity result;
    g_ascii_formatd(result.text, sizeof result.text, "%.1f", 100 * share);
    g_strlcat(result.text, "%", sizeof result.text);
    return result;
}

/* 0 if there is no such unit. */
static int64_t unit_ns(const char *name)
{
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {
        {"ns", 1},       {"us", 1000},      {"µs", 1000},         {"μs", 1000},
        {"ms", 1000000}, {"s", 1000000000}, {"min", 60000000000}, {"h", 3600000000000},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_ascii_strcasecmp(name, units[i].name) == 0)
            return units[i].ns;
    return 0;
}

bool units_parse_time(const char *text, int64_t *ns, GError **error)
{
    static const char digits[] = "0123456789";
    g_autofree char *whole = g_strstrip(g_strdup(text));
    const size_t whole_length = strspn(whole, digits);
    const char *fraction = whole + whole_length + (whole[whole_length] == '.');
    const size_t fraction_length = strspn(fraction, digits);
    const char *name = fraction + fraction_length + strspn(fraction + fraction_length, " \t");
    const bool is_zero = strspn(whole, "0.") == strlen(whole);
    const int64_t unit = is_zero ? 1 : unit_ns(name);
    if (whole_length + fraction_length == 0 || unit == 0)
        return error_set(error, ERROR_USAGE,
                         "'%s' is not a time; give a number and a unit, as in 1.5s, 200ms or 40us",
                         text);

    int64_t result = 0, part = 0;
    bool overflow = false;
    for (size_t i = 0; i < whole_length; i++)
        overflow |= __builtin_mul_overflow(result, 10, &result) ||
                    __builtin_add_overflow(result, whole[i] - '0', &result);
    /* From the last digit back, so that any number of them loses only what is under 1 ns. */
    for (size_t i = fraction_length; i-- > 0;)
        part = (part + (fraction[i] - '0') * unit) / 10;
    if (overflow || __builtin_mul_overflow(result, unit, &result) ||
        __builtin_add_overflow(result, part, ns))
        return error_set(error, ERROR_USAGE, "'%s' is over the limit of 292 years", text);
    return true;
}
