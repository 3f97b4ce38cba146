/* What a panel shows, as plain data: blocks, each a table, a bar chart or paragraphs. */
#ifndef VIEWER_STATE_SHEET_H
#define VIEWER_STATE_SHEET_H

#include "model/metadata.h"
#include "state/colours.h"
#include "timeline/nearby.h"

enum target_kind {
    TARGET_NONE,
    TARGET_TIME,  /* an instant or a stretch, perhaps on a thread */
    TARGET_EVENT, /* the cursor alone moves there */
    TARGET_TASK,
    TARGET_COMPUTE, /* the panel's figures, although they will take long */
};

/* Where a click on a row leads. */
struct target {
    enum target_kind kind;
    struct interval time;
    uint32_t thread; /* or INDEX_NONE */
    uint32_t process;
    uint64_t task;
    uint32_t page; /* that the sheet then turns to, or 0 */
};

static inline struct target target_time(int64_t from_ns, int64_t to_ns, uint32_t thread)
{
    return (struct target){.kind = TARGET_TIME, .time = {from_ns, to_ns}, .thread = thread};
}

static inline struct target target_task(uint32_t process, uint64_t task)
{
    return (struct target){.kind = TARGET_TASK, .process = process, .task = task};
}

enum section_kind {
    SECTION_TABLE,
    SECTION_CODE,  /* a table in a font of fixed width */
    SECTION_CHART, /* a row is a bar: its label, then what it counts */
    SECTION_PROSE, /* a row is a bold line, which may be empty, then paragraphs */
};

struct sheet_row {
    char **cells;
    double share; /* drawn as a bar of `ink`; negative for none */
    uint32_t colour;
    bool is_header, highlighted;
    struct target target;
};

struct section {
    enum section_kind kind;
    char *title;
    const char *align; /* 'l' or 'r' for each column */
    uint32_t first, count;
    uint32_t page; /* unless 0, it is shown only while that is the sheet's */
};

struct sheet {
    GArray *sections, *rows;
    uint32_t page;
};

struct sheet *sheet_create(void);
void sheet_destroy(struct sheet *sheet);

/* `heads` ends with NULL, or is NULL. What these return is valid until the next is added. */
struct section *sheet_section(struct sheet *sheet, enum section_kind kind, const char *title,
                              const char *align, const char *const *heads);
struct sheet_row *sheet_add(struct sheet *sheet, const char *const *cells);
#define CELLS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define sheet_row(sheet, ...) sheet_add(sheet, CELLS(__VA_ARGS__))

/* A block of one paragraph. */
struct sheet_row *sheet_note(struct sheet *sheet, const char *text);

/* With tabs between the cells, and escaped for display. */
char *sheet_text(const struct sheet *sheet);

static inline struct sheet_row *sheet_row_at(const struct sheet *sheet, uint32_t row)
{
    return &g_array_index(sheet->rows, struct sheet_row, row);
}

static inline bool sheet_shows(const struct sheet *sheet, const struct section *section)
{
    return section->page == 0 || section->page == sheet->page;
}

#endif
