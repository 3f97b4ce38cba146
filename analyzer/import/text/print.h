/* Writes events in the text form. Each call appends to `out`. */
#ifndef ANALYZER_IMPORT_TEXT_PRINT_H
#define ANALYZER_IMPORT_TEXT_PRINT_H

#include <emberline/reader.h>
#include <glib.h>

#define TEXT_FIRST_LINE "emberline-text 1"

/* `task_spawn task=2 name="left"`. It holds no control character. */
void text_print_event(GString *out, const ember_trace *trace, const ember_event *event);

/* "whole", "broken" or "cut". */
const char *text_unwind_name(enum ember_unwind unwind);

/* `T`, or `P/T` unless the trace's one process is number 1. `thread` is an index. */
void text_print_thread(GString *out, const ember_trace *trace, uint32_t thread);

/* A whole line, with its end. */
void text_print_line(GString *out, const ember_trace *trace, uint32_t thread,
                     const ember_event *event);

#endif
