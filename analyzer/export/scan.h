/* Looks up a few types of event, such as those before a range that still hold in it. */
#ifndef ANALYZER_EXPORT_SCAN_H
#define ANALYZER_EXPORT_SCAN_H

#include "export/export.h"

/* `thread` and `process` are indexes. The event's time is the model's: it never runs backwards. */
typedef void scan_visitor(void *user, uint32_t thread, uint32_t process, const ember_event *event);

/* Visits the events of `types` between two times, ends included, each thread's in their order. */
bool scan_events(const struct export_job *job, uint64_t types, int64_t from_ns, int64_t to_ns,
                 scan_visitor *visit, void *user, GError **error);

#endif
