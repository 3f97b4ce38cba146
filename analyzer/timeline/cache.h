/* Keeps indexes in files, so that a large trace opens again at once. A file is used only if this
 * very program made it, from this trace, and it passes its checksums. Nothing here is an error. */
#ifndef ANALYZER_TIMELINE_CACHE_H
#define ANALYZER_TIMELINE_CACHE_H

#include "timeline/index.h"

#define CACHE_MAX_BYTES UINT64_C(2000000000)

/* NULL unless `folder` holds a sound index of the trace. */
struct index *cache_load(const char *folder, const ember_trace *trace);

/* Also removes the indexes that were used longest ago, down to `max_bytes` in all. */
void cache_save(const char *folder, const ember_trace *trace, const struct index *index,
                uint64_t max_bytes);

#endif
