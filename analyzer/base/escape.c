#include "base/escape.h"

#include <stdbool.h>

#define BAD_BYTE ((gunichar)-1)

/* Moves past one character, or one bad byte. */
static gunichar next_character(const char **text)
{
    const gunichar character = g_utf8_get_char_validated(*text, -1);
    const bool valid = character < (gunichar)-2;
    *text = valid ? g_utf8_next_char(*text) : *text + 1;
    return valid ? character : BAD_BYTE;
}

/* Line separators and the marks that reorder a line count too: they can make it read falsely. */
static bool is_control(gunichar character)
{
    return g_unichar_iscntrl(character) || (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static const char *short_escape(gunichar character)
{
    return character == '\n' ? "\\n" : character == '\t' ? "\\t" : character == '\r' ? "\\r" : NULL;
}

/* Appends the next character, and returns how many columns that took. */
static uint32_t append_shown(GString *out, const char **text, bool controls_too)
{
    const uint8_t byte = (uint8_t)(*text)[0];
    const gunichar character = next_character(text);
    if (character != BAD_BYTE && !(controls_too && is_control(character))) {
        g_string_append_unichar(out, character);
        return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
    }
    const size_t before = out->len;
    if (short_escape(character) != NULL)
        g_string_append(out, short_escape(character));
    else if (character == BAD_BYTE || character < 0x80)
        g_string_append_printf(out, "\\x%02x", byte);
    else
        g_string_append_printf(out, "\\u%04x", character);
    return (uint32_t)(out->len - before);
}

static char *shown(const char *text, bool controls_too)
{
    GString *out = g_string_new(NULL);
    while (*text != '\0')
        append_shown(out, &text, controls_too);
    return g_string_free(out, FALSE);
}

char *escape_bad_bytes(const char *text)
{
    return g_utf8_validate(text, -1, NULL) ? g_strdup(text) : shown(text, false);
}

char *escape_for_display(const char *text)
{
    return shown(text, true);
}

char *escape_for_xml(const char *text)
{
    g_autofree char *displayed = escape_for_display(text);
    g_autoptr(GString) allowed = g_string_new(displayed);
    /* XML has no way to write these two, not even as numbers. */
    g_string_replace(allowed, "\xef\xbf\xbe", "\\ufffe", 0);
    g_string_replace(allowed, "\xef\xbf\xbf", "\\uffff", 0);
    return g_markup_escape_text(allowed->str, -1);
}

uint32_t escape_width(const char *text)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    uint32_t width = 0;
    while (*text != '\0')
        width += append_shown(scratch, &text, true);
    return width;
}

char *escape_to_width(const char *text, uint32_t columns)
{
    const uint32_t dots = escape_width(text) > columns ? MIN(columns, 3) : 0;
    GString *out = g_string_new(NULL);
    uint32_t width = 0;
    while (*text != '\0') {
        const size_t before = out->len;
        const uint32_t step = append_shown(out, &text, true);
        if (width + step + dots > columns) {
            g_string_truncate(out, before);
            break;
        }
        width += step;
    }
    g_string_append_printf(out, "%.*s%*s", (int)dots, "...", (int)(columns - width - dots), "");
    return g_string_free(out, FALSE);
}

void escape_quoted(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    while (*text != '\0') {
        const uint8_t byte = (uint8_t)*text;
        if (byte >= ' ' && byte < 0x7f) {
            if (byte == '"' || byte == '\\')
                g_string_append_c(out, '\\');
            g_string_append_c(out, *text);
            text++;
            continue;
        }
        const gunichar character = next_character(&text);
        if (character == BAD_BYTE)
            g_string_append_printf(out, "\\udc%02x", byte);
        else if (short_escape(character) != NULL)
            g_string_append(out, short_escape(character));
        else if (is_control(character))
            g_string_append_printf(out, "\\u%04x", character);
        else
            g_string_append_unichar(out, character);
    }
    g_string_append_c(out, '"');
}
