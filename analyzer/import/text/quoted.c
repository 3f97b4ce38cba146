/* yajl cannot do this: it loses the lone surrogates that stand for bytes that are not UTF-8. */
#include "import/text/quoted.h"

#include <string.h>

/* The value of a \uNNNN at `text`, or -1. */
static int32_t code_unit(const char *text)
{
    if (text[0] != '\\' || text[1] != 'u')
        return -1;
    int32_t value = 0;
    for (uint32_t i = 2; i < 6; i++) {
        if (!g_ascii_isxdigit(text[i]))
            return -1;
        value = value << 4 | g_ascii_xdigit_value(text[i]);
    }
    return value;
}

static bool decode_escape(char **in, char **out, GError **error)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = (*in)[1] != '\0' ? strchr(letters, (*in)[1]) : NULL;
    if (letter != NULL) {
        *(*out)++ = meanings[letter - letters];
        *in += 2;
        return true;
    }
    int32_t code = code_unit(*in);
    if (code < 0)
        return error_set(error, ERROR_FAILED, "'%.2s' is a bad escape; write a backslash as \\\\",
                         *in);
    *in += 6;
    if (code >= 0xdc80 && code <= 0xdcff) {
        *(*out)++ = (char)(code & 0xff);
        return true;
    }
    const int32_t low = code_unit(*in);
    if (code >> 10 == 0xd800 >> 10 && low >= 0xdc00 && low <= 0xdfff) {
        code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
        *in += 6;
    }
    if (code == 0 || !g_unichar_validate((gunichar)code))
        return error_set(error, ERROR_FAILED, "a string cannot hold \\u%04x", (uint32_t)code);
    *out += g_unichar_to_utf8((gunichar)code, *out);
    return true;
}

bool quoted_decode(char **at, GError **error)
{
    char *out = *at, *in = *at + 1;
    while (*in != '"') {
        if (*in == '\0')
            return error_set(error, ERROR_FAILED, "a string has no closing quote");
        if (*in != '\\')
            *out++ = *in++;
        else if (!decode_escape(&in, &out, error))
            return false;
    }
    *out = '\0';
    *at = in + 1;
    return true;
}
