/* The text form as a file: its first line, its line ends, and what may stand between events. */
#include "import/importer.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "import/text/parse.h"
#include "import/text/print.h"
#include "read/trace.h"

/* Room for process_begin's four texts, at their longest and with every byte escaped. */
enum { MAX_LINE_BYTES = 2 << 20 };

static const char form_name[] = "emberline-text";

struct reading {
    struct builder *builder;
    uint64_t line_number;
};

/* A byte-order mark may stand before any line, as files are joined with `cat`. */
static const char *skip_padding(const char *text)
{
    for (;;) {
        if (g_ascii_isspace(*text))
            text++;
        else if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
            text += 3;
        else
            return text;
    }
}

static bool is_first_line(const char *text)
{
    return !g_ascii_isdigit(*text) && g_ascii_strncasecmp(text, form_name, strlen(form_name)) == 0;
}

static bool starts_as_form(const char *text)
{
    while (*(text = skip_padding(text)) == '#')
        text += strcspn(text, "\r\n");
    return is_first_line(text);
}

static bool is_utf16(const uint8_t *head, size_t size)
{
    return size >= 2 && (memcmp(head, "\xff\xfe", 2) == 0 || memcmp(head, "\xfe\xff", 2) == 0);
}

static bool recognizes(const uint8_t *head, size_t size)
{
    g_autofree char *text = g_strndup((const char *)head, size);
    return starts_as_form(text) || is_utf16(head, size);
}

static bool check_version(const char *line, GError **error)
{
    const char *version = skip_padding(line + strlen(form_name));
    const char rest = version[0] == '1' ? *skip_padding(version + 1) : '?';
    if (rest == '\0' || rest == '#')
        return true;
    return error_set(error, ERROR_FAILED, "this release reads '" TEXT_FIRST_LINE "', not '%.40s'",
                     line);
}

static bool read_line(const struct reading *reading, char *line, size_t length, GError **error)
{
    if (strlen(line) != length)
        return error_set(error, ERROR_FAILED, "holds a zero byte, so it is not text");
    line += skip_padding(line) - line;
    if (*line == '\0' || *line == '#')
        return true;
    return is_first_line(line) ? check_version(line, error)
                               : text_parse_line(line, reading->builder, error);
}

/* Reads the whole lines among `size` bytes, and returns how many bytes they took, or -1. */
static ssize_t read_lines(struct reading *reading, char *bytes, size_t size, bool is_last,
                          GError **error)
{
    size_t start = 0;
    /* A CR at the very end may be half of a CRLF. */
    const size_t limit = size - (!is_last && bytes[size - 1] == '\r');
    bytes[size] = '\0';
    for (size_t at = 0;
         (at += strcspn(bytes + at, "\r\n")) < limit && !builder_failed(reading->builder); at++) {
        if (bytes[at] == '\0')
            continue;
        const size_t length = at - start;
        at += bytes[at] == '\r' && at + 1 < size && bytes[at + 1] == '\n';
        bytes[start + length] = '\0';
        if (!read_line(reading, bytes + start, length, error))
            return -1;
        reading->line_number++;
        start = at + 1;
    }
    return (ssize_t)start;
}

/* Reads a last line that has no line end. An editor may have left it so, and then it parses. If
 * it does not, its writer was killed, and the trace is cut off. */
static void read_open_line(const struct reading *reading, char *line, size_t length,
                           uint64_t offset_bytes)
{
    g_autoptr(GError) error = NULL;
    line[length] = '\0';
    if (!read_line(reading, line, length, &error))
        builder_problem(reading->builder, EMBER_PROBLEM_CUT_OFF, offset_bytes,
                        "the last line, %" PRIu64 ", is cut off: %s", reading->line_number,
                        error->message);
}

static bool convert(int fd, uint64_t size_bytes, struct builder *builder,
                    const struct progress *progress, GError **error)
{
    struct reading reading = {builder, 1};
    g_autofree char *bytes = g_malloc(MAX_LINE_BYTES + 1);
    for (uint64_t offset = 0; offset < size_bytes && !builder_failed(builder);) {
        const ssize_t size =
            ember_read_at(fd, bytes, (size_t)MIN(MAX_LINE_BYTES, size_bytes - offset), offset);
        if (size <= 0)
            return error_set(error, ERROR_FAILED, "%s",
                             size < 0 ? g_strerror(errno) : "changed while it was being read");
        if (offset == 0 && is_utf16((const uint8_t *)bytes, (size_t)size))
            return error_set(error, ERROR_FAILED, "is UTF-16 text; save it as UTF-8");
        const bool is_last = offset + (uint64_t)size == size_bytes;
        ssize_t taken = read_lines(&reading, bytes, (size_t)size, is_last, error);
        if (taken == 0 && !is_last)
            error_set(error, ERROR_FAILED, "is over the limit of %d MiB", MAX_LINE_BYTES >> 20);
        if (taken < 0 || (taken == 0 && !is_last)) {
            g_prefix_error(error, "line %" PRIu64 ": ", reading.line_number);
            return false;
        }
        if (is_last && taken < size) {
            read_open_line(&reading, bytes + taken, (size_t)(size - taken),
                           offset + (uint64_t)taken);
            taken = size;
        }
        offset += (uint64_t)taken;
        if (!progress_report(progress, "Reading text", (double)offset / (double)size_bytes, error))
            return false;
    }
    return true;
}

const struct importer text_importer = {recognizes, convert};
