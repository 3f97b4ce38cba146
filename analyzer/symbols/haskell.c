#include "symbols/haskell.h"

#include <glib.h>
#include <stdint.h>
#include <string.h>

/* Pairs: the letter after the escape, and what the two stand for. */
static const char after_small_z[] = "zza&b|c^d$e=g>h#i.l<m-n!p+q'r\\s/t*u_v%";
static const char after_capital_z[] = "ZZL(R)M[N]C:";

static char look_up(const char *pairs, char letter)
{
    for (; *pairs != '\0'; pairs += 2)
        if (*pairs == letter)
            return pairs[1];
    return '\0';
}

/* Any other character is "z", its number in hexadecimal, and "U". An escape that is not known, such
 * as a tuple's, stays as it is. */
static void append_decoded(GString *text, const char *at)
{
    while (*at != '\0') {
        char *end = NULL;
        const uint64_t number =
            *at == 'z' && g_ascii_isdigit(at[1]) ? g_ascii_strtoull(at + 1, &end, 16) : 0;
        const char mark = look_up(*at == 'z'   ? after_small_z
                                  : *at == 'Z' ? after_capital_z
                                               : "",
                                  at[1]);
        if (number != 0 && number <= UINT32_MAX && *end == 'U' &&
            g_unichar_validate((gunichar)number)) {
            g_string_append_unichar(text, (gunichar)number);
            at = end + 1;
        } else if (mark != '\0') {
            g_string_append_c(text, mark);
            at += 2;
        } else {
            g_string_append_c(text, *at++);
        }
    }
}

static char *decode(const char *symbol, const char *other_name)
{
    g_auto(GStrv) parts = g_strsplit(symbol, "_", 6);
    uint32_t count = g_strv_length(parts);
    if (count < 3 ||
        (strcmp(parts[count - 1], "info") != 0 && strcmp(parts[count - 1], "slow") != 0))
        return NULL;
    count -= count > 3 && strcmp(parts[count - 2], "con") == 0 ? 2 : 1;
    if (count > 3 || !g_ascii_isupper(parts[count - 2][0]) || strcmp(parts[0], "stg") == 0)
        return NULL;
    GString *const text = g_string_new(NULL);
    append_decoded(text, parts[count - 2]);
    g_string_append_c(text, '.');
    append_decoded(text, other_name != NULL ? other_name : parts[count - 1]);
    return g_string_free(text, FALSE);
}

char *haskell_name(const char *symbol)
{
    return decode(symbol, NULL);
}

char *haskell_local_name(const char *next_symbol)
{
    return decode(next_symbol, "(local code)");
}
