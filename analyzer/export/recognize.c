#include "export/recognize.h"

#include <string.h>

#include "export/tables/tables.h"
#include "format/block.h"

bool recognize_ember(const char *bytes, size_t size_bytes)
{
    return size_bytes >= EMBER_SYNC_BYTES && ember_header_may_start((const uint8_t *)bytes);
}

bool recognize_chrome(const char *bytes, size_t size_bytes)
{
#define START "{\"displayTimeUnit\":\"ns\",\"traceEvents\":["
    return output_starts_with(bytes, size_bytes, START "{\"ph\":\"M\",\"cat\":\"__metadata\",") ||
           output_starts_with(bytes, size_bytes, START "]");
#undef START
}

/* The first packet's tag and length, and then its first fields: sequence 1, whose state is new. */
bool recognize_perfetto(const char *bytes, size_t size_bytes)
{
    size_t at = 1;
    while (at < size_bytes && (bytes[at] & 0x80) != 0)
        at++;
    return bytes[0] == 0x0a && at < size_bytes &&
           output_starts_with(bytes + at + 1, size_bytes - at - 1, "\x50\x01\x68\x01");
}

/* SQLite keeps the statements that made the tables. They move as the file grows. */
bool recognize_sqlite(const char *bytes, size_t size_bytes)
{
    static const char statement[] = "CREATE TABLE trace (start_ns INTEGER, end_ns INTEGER";
    return output_starts_with(bytes, size_bytes, "SQLite format 3") &&
           memmem(bytes, size_bytes, statement, strlen(statement)) != NULL;
}

/* Later releases only append columns, so the first few tell a table. */
bool recognize_csv(const char *bytes, size_t size_bytes)
{
    enum { TELLING_COLUMNS = 4 };
    bool found = output_starts_with(bytes, size_bytes, "table,process,thread,start_ns,");
    for (enum table table = 0; table < TABLE_COUNT && !found; table++) {
        const struct table_column *columns = table_describe(table)->columns;
        g_autoptr(GString) header = g_string_new(columns[0].name);
        for (uint32_t i = 1; i < TELLING_COLUMNS && columns[i].name != NULL; i++)
            g_string_append_printf(header, ",%s", columns[i].name);
        found = output_starts_with(bytes, size_bytes, header->str);
    }
    return found;
}

bool recognize_dot(const char *bytes, size_t size_bytes)
{
    return output_starts_with(bytes, size_bytes,
                              "digraph tasks {\n  graph [fontname=\"sans-serif\" labelloc=t];\n");
}

bool recognize_folded(const char *bytes, size_t size_bytes)
{
    const size_t line_bytes = strlen(FOLDED_LAST_LINE);
    return size_bytes >= line_bytes &&
           memcmp(bytes + size_bytes - line_bytes, FOLDED_LAST_LINE, line_bytes) == 0;
}
