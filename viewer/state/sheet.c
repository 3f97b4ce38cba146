#include "state/sheet.h"

#include "base/escape.h"

static void section_clear(void *section)
{
    g_free(((struct section *)section)->title);
}

static void row_clear(void *row)
{
    g_strfreev(((struct sheet_row *)row)->cells);
}

struct sheet *sheet_create(void)
{
    struct sheet *sheet = g_new0(struct sheet, 1);

    sheet->sections = g_array_new(FALSE, FALSE, sizeof(struct section));
    sheet->rows = g_array_new(FALSE, FALSE, sizeof(struct sheet_row));
    g_array_set_clear_func(sheet->sections, section_clear);
    g_array_set_clear_func(sheet->rows, row_clear);
    return sheet;
}

void sheet_destroy(struct sheet *sheet)
{
    if (sheet == NULL)
        return;
    g_array_unref(sheet->sections);
    g_array_unref(sheet->rows);
    g_free(sheet);
}

static struct section *last_section(const struct sheet *sheet)
{
    return &g_array_index(sheet->sections, struct section, sheet->sections->len - 1);
}

struct section *sheet_section(struct sheet *sheet, enum section_kind kind, const char *title,
                              const char *align, const char *const *heads)
{
    const struct section section = {kind, g_strdup(title), align, sheet->rows->len, 0, 0};

    g_array_append_val(sheet->sections, section);
    if (heads != NULL)
        sheet_add(sheet, heads)->is_header = true;
    return last_section(sheet);
}

struct sheet_row *sheet_add(struct sheet *sheet, const char *const *cells)
{
    const struct sheet_row row = {
        .cells = g_strdupv((char **)cells), .share = -1, .colour = COLOUR_NONE};

    g_array_append_val(sheet->rows, row);
    last_section(sheet)->count++;
    return sheet_row_at(sheet, sheet->rows->len - 1);
}

struct sheet_row *sheet_note(struct sheet *sheet, const char *text)
{
    sheet_section(sheet, SECTION_PROSE, "", "", NULL);
    return sheet_row(sheet, "", text);
}

static void append_line(GString *text, char *const *cells)
{
    for (; *cells != NULL; cells++) {
        g_autofree char *shown = escape_for_display(*cells);
        g_string_append(text, shown);
        g_string_append_c(text, cells[1] != NULL ? '\t' : '\n');
    }
}

char *sheet_text(const struct sheet *sheet)
{
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < sheet->sections->len; i++) {
        const struct section *section = &g_array_index(sheet->sections, struct section, i);
        if (!sheet_shows(sheet, section))
            continue;
        if (i > 0)
            g_string_append_c(text, '\n');
        if (section->title[0] != '\0')
            append_line(text, (char *[]){section->title, NULL});
        for (uint32_t row = 0; row < section->count; row++)
            append_line(text, sheet_row_at(sheet, section->first + row)->cells);
    }
    return g_string_free(text, FALSE);
}
