/* `record`'s sockets: one that the recorder inside each process connects to, and one for
 * `emberline flush`. It works on the default main loop. */
#ifndef ANALYZER_RECORDER_COLLECTOR_H
#define ANALYZER_RECORDER_COLLECTOR_H

#include "recorder/eventlogs.h"
#include "recorder/tree.h"

struct collector;

/* `warn` gets one line when a limit first keeps a process from connecting. */
struct collector *collector_create(struct images *images, struct eventlogs *eventlogs,
                                   void (*warn)(const char *format, ...), GError **error);

/* The value of EMBERLINE_RECORDER. */
const char *collector_address(const struct collector *collector);

/* Starts to take processes in. */
void collector_start(struct collector *collector, struct tree *tree);

/* Processes that are still waiting for an answer, or that come later, run unrecorded. */
void collector_destroy(struct collector *collector);

#endif
