/* Remembers which threads of a process were lately seen at which cache lines, and numbers the lines
 * that they share. A trace holds those numbers, since an address can give away the user's data. */
#ifndef ANALYZER_RECORDER_INSPECT_CACHE_LINES_H
#define ANALYZER_RECORDER_INSPECT_CACHE_LINES_H

#include <stdbool.h>
#include <stdint.h>

enum { CACHE_LINE_BYTES = 64 };

struct cache_lines;

/* Its size is fixed: a line that is seen seldom gives way to another. */
struct cache_lines *cache_lines_create(void);
void cache_lines_destroy(struct cache_lines *lines);

enum line_use {
    LINE_NEW,    /* nobody has been seen at it lately */
    LINE_OWN,    /* only this thread has, or nobody has written to it */
    LINE_SHARED, /* another thread has, and some thread has written to it */
};

/* Notes an access. */
enum line_use cache_lines_touch(struct cache_lines *lines, uint64_t address, uint32_t tid,
                                bool writes, int64_t time_ns);

/* Notes whether a line was seen to change in a moment's watching. Returns whether it often has. */
bool cache_lines_watch(struct cache_lines *lines, uint64_t address, bool has_changed);

/* The number, from 1, of the line that holds an address. */
uint32_t cache_lines_number(struct cache_lines *lines, uint64_t address);

#endif
