#include "state/sheet.h"

#include "base/escape.h"

static void block_clear(void *block)
{
    g_free(((struct block *)block)->title);
}

static void row_clear(void *row)
{
    g_strfreev(((struct sheet_row *)row)->cells);
}

struct sheet *sheet_create(void)
{
    struct sheet *sheet = g_new0(struct sheet, 1);

    sheet->blocks = g_array_new(FALSE, FALSE, sizeof(struct block));
    sheet->rows = g_array_new(FALSE, FALSE, sizeof(struct sheet_row));
    g_array_set_clear_func(sheet->blocks, block_clear);
    g_array_set_clear_func(sheet->rows, row_clear);
    return sheet;
}

void sheet_destroy(struct sheet *sheet)
{
    if (sheet == NULL)
        return;
    g_array_unref(sheet->blocks);
    g_array_unref(sheet->rows);
    g_free(sheet);
}

static struct block *last_block(const struct sheet *sheet)
{
    return &g_array_index(sheet->blocks, struct block, sheet->blocks->len - 1);
}

struct block *sheet_block(struct sheet *sheet, enum block_kind kind, const char *title,
                          const char *align, const char *const *heads)
{
    const struct block block = {kind, g_strdup(title), align, sheet->rows->len, 0, 0};

    g_array_append_val(sheet->blocks, block);
    if (heads != NULL)
        sheet_add(sheet, heads)->heads = true;
    return last_block(sheet);
}

struct sheet_row *sheet_add(struct sheet *sheet, const char *const *cells)
{
    const struct sheet_row row = {.cells = g_strdupv((char **)cells), .share = -1, .ink = INK_NONE};

    g_array_append_val(sheet->rows, row);
    last_block(sheet)->count++;
    return sheet_row_at(sheet, sheet->rows->len - 1);
}

struct sheet_row *sheet_note(struct sheet *sheet, const char *text)
{
    sheet_block(sheet, BLOCK_PROSE, "", "", NULL);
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

    for (guint i = 0; i < sheet->blocks->len; i++) {
        const struct block *block = &g_array_index(sheet->blocks, struct block, i);
        if (!sheet_shows(sheet, block))
            continue;
        if (i > 0)
            g_string_append_c(text, '\n');
        if (block->title[0] != '\0')
            append_line(text, (char *[]){block->title, NULL});
        for (uint32_t row = 0; row < block->count; row++)
            append_line(text, sheet_row_at(sheet, block->first + row)->cells);
    }
    return g_string_free(text, FALSE);
}
