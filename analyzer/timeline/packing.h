/* Packs intervals into as few rows as will hold them without overlap. */
#ifndef ANALYZER_TIMELINE_PACKING_H
#define ANALYZER_TIMELINE_PACKING_H

#include "base/array.h"

struct lifetime {
    int64_t from_ns, to_ns;
    uint32_t number; /* the caller's */
    uint32_t row;
};

/* Gives each lifetime the first row that is free, and sorts them by row and time. Returns how many
 * rows there are. */
uint32_t lifetimes_pack(GArray *lives);

#endif
