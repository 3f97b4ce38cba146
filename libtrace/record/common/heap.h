/* Memory that a recorded process shares with its drainer, mapped only as it is needed. A program
 * that calls mlockall(), or runs under `ulimit -v`, is charged for every mapped page, used or not.
 *
 * A heap is a series of extents that grow geometrically, so a large one has few mappings. The
 * process allocates from it and never frees. The two sides map it at different addresses, so they
 * tell each other positions instead of pointers. All of this is safe in a signal handler. */
#ifndef EMBER_RECORD_HEAP_H
#define EMBER_RECORD_HEAP_H

#include "record/common/system.h"

enum {
    EMBER_PAGE_BYTES = 65536, /* a multiple of any kernel's page */
    EMBER_MAX_EXTENTS = 80,
};

/* An extent's number from 1, above 40 bits of offset in that extent. 0 is no position. */
typedef uint64_t ember_position;

/* One side's view of a heap. The owner fills in the first group, and the rest starts as 0. */
struct ember_heap {
    uint64_t first_extent_bytes, limit_bytes;
    bool is_inherited; /* a forked child keeps the extents */
    bool follows;      /* another process allocates, so a look-up maps the extents that it needs */

    /* For a heap in a file: the first page that no extent holds. Growing this mapping reaches more
     * of the file without a descriptor. NULL for private memory. */
    uint8_t *frontier;

    uint8_t *_Atomic extents[EMBER_MAX_EXTENTS]; /* each store releases the mapping to look-ups */
    uint32_t extent_count;
    bool lacks_memory; /* the kernel has refused an extent */
    uint64_t mapped_bytes;
    uint64_t used_bytes; /* of the last extent */
};

/* Makes the heap a part of a file, from `offset` on. The descriptor may be closed afterwards. */
bool ember_heap_attach(struct ember_heap *heap, int fd, uint64_t offset);

/* Returns zeroed memory, or 0 if no more can be mapped. Blocks are aligned to any power of two that
 * divides every size asked for. Only one thread may allocate at a time. */
ember_position ember_heap_allocate(struct ember_heap *heap, size_t size_bytes);

/* Where a block lies on this side. NULL if no extent holds all of it, or if it cannot be mapped. */
void *ember_heap_at(struct ember_heap *heap, ember_position position, size_t size_bytes);

/* Unmaps the heap. A forked child passes `is_forked`, as it has not inherited all of it. */
void ember_heap_finish(struct ember_heap *heap, bool is_forked);

#endif
