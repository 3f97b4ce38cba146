/* A sheet is what a panel shows, as plain data. It is a list of sections, and each section is a
 * table, a bar chart or some paragraphs. Jobs build sheets, and draw/panel.c draws them. */
#ifndef VIEWER_STATE_SHEET_H
#define VIEWER_STATE_SHEET_H

#include "model/metadata.h"
#include "model/nearby.h"
#include "state/colours.h"

enum target_kind {
    TARGET_NONE,
    TARGET_TIME,  /* an instant or an interval, perhaps on a thread */
    TARGET_EVENT, /* an event: the cursor moves, and the list stays */
    TARGET_TASK,
    TARGET_SOURCE,       /* only its `place` */
    TARGET_FINDING,      /* select it */
    TARGET_FINDING_CODE, /* and show the flame graph of its lost time */
    TARGET_COMPUTE,      /* work out the panel's figures, although that will be slow */
};

/* Where a click on a row leads. */
struct target {
    enum target_kind kind;
    struct interval time;
    uint32_t thread; /* or INDEX_NONE */
    uint32_t process;
    uint64_t task;
    uint32_t page; /* the page of the sheet to turn to, or 0 */
    uint32_t finding;
    ember_site_info place; /* whatever the kind, a line here opens in the source pane */
};

static inline struct target target_time(int64_t from_ns, int64_t to_ns, uint32_t thread)
{
    return (struct target){.kind = TARGET_TIME, .time = {from_ns, to_ns}, .thread = thread};
}

static inline struct target target_task(uint32_t process, uint64_t task)
{
    return (struct target){.kind = TARGET_TASK, .process = process, .task = task};
}

static inline struct target target_source(ember_site_info place, uint32_t process)
{
    return (struct target){
        .kind = place.line != 0 ? TARGET_SOURCE : TARGET_NONE, .process = process, .place = place};
}

enum section_kind {
    SECTION_TABLE,
    SECTION_CODE,  /* a table in a font of fixed width */
    SECTION_CHART, /* each row is a bar, with two cells: its label and its tooltip */
    SECTION_PROSE, /* a row is a bold line, which may be empty, then paragraphs */
};

struct sheet_row {
    char **cells;
    double share; /* 0 to 1, drawn as a bar in `colour`; negative for no bar */
    uint32_t colour;
    bool is_header, highlighted;
    bool is_button; /* in prose: its one cell is a link, beside the buttons before it */
    struct target target;
};

struct section {
    enum section_kind kind;
    char *title;
    const char *align; /* 'l' or 'r' for each column */
    uint32_t first, count;
    uint32_t page; /* if not 0, the section is shown only on this page of the sheet */
};

struct sheet {
    GArray *sections, *rows;
    uint32_t page;
};

struct sheet *sheet_create(void);
void sheet_destroy(struct sheet *sheet);

/* sheet_section() starts a section, with column headers unless `heads` is NULL. sheet_add() adds a
 * row to the last section. Both take arrays from CELLS(), and copy them. The result is valid until
 * the next section or row is added. */
struct section *sheet_section(struct sheet *sheet, enum section_kind kind, const char *title,
                              const char *align, const char *const *heads);
struct sheet_row *sheet_add(struct sheet *sheet, const char *const *cells);
#define CELLS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define sheet_row(sheet, ...) sheet_add(sheet, CELLS(__VA_ARGS__))

/* Adds a section that is one paragraph. */
struct sheet_row *sheet_note(struct sheet *sheet, const char *text);

/* The sheet as text for the clipboard, with tabs between the cells. The caller frees it. */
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
