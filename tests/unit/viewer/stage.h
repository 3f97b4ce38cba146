/* A view with no window, which is redrawn after each thing that a test does to it. */
#ifndef TESTS_UNIT_VIEWER_STAGE_H
#define TESTS_UNIT_VIEWER_STAGE_H

#include "draw/draw.h"
#include "support.h"

#define STAGED(test) cmocka_unit_test_setup_teardown(test, stage_begin, stage_end)
int stage_begin(void **state);
int stage_end(void **state);

extern struct view *const view;

/* Two workers and 6000 ns: "left" is stolen and runs from 1000 to 5000, and "main" waits for it
 * from 3000. */
extern const char example[];

void write_trace(const char *path, const char *lines);
void open_trace(const char *lines); /* as trace.txt */
void open_sampled(void);            /* tests/e2e/viewer/sampled.txt, which describes itself */
void show(void);

void press(const char *keys); /* separated by spaces */
void enter(const char *key, const char *text);
void click(double x, double y);
void drag(double from_x, double to_x, double y, bool selects);
void click_action(enum action action, uint32_t argument); /* wherever it was drawn */
void click_row(const char *first_cell);                   /* of the open panel */

const struct placed_track *track_named(const char *title); /* fails unless it is laid out */
double middle_of(const char *title);                       /* the y of its band */

const char *panel_text(enum panel panel);

/* How many pixels of a rectangle have exactly a colour role's RGB. */
uint32_t count_colour(struct rect rect, uint32_t colour);

#endif
