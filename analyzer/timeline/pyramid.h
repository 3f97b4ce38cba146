/* State totals over time, at every scale.
 *
 * A pyramid is a tree of cells. A cell is an interval with its total in each channel; those
 * of a node follow one another, and add up to their parent. A leaf is one slice of any length, or
 * several that are short together. A query goes down only into cells that are wider than a column,
 * so it costs what its columns cost. All the pyramids of an index share one set of nodes. */
#ifndef ANALYZER_TIMELINE_PYRAMID_H
#define ANALYZER_TIMELINE_PYRAMID_H

#include "timeline/columns.h"

enum { NODES_PAGE_BYTES = 1 << 20 };

/* Nodes are only appended, and pages never move. So a copy, which shares the pages, may be read on
 * one thread while another goes on writing. */
struct nodes {
    GPtrArray *pages; /* of GBytes */
    uint64_t size_bytes;
};

void nodes_init(struct nodes *nodes);
void nodes_init_copy(struct nodes *nodes, const struct nodes *from);
void nodes_finish(struct nodes *nodes);

struct pyramid {
    int64_t from_ns, to_ns;
    uint64_t root; /* a node's place among the nodes; 0 if there is no cell */
};

struct cell {
    int64_t ns[CHANNEL_COUNT];
    uint64_t child;
    uint32_t tag;
};

/* All zero is empty. */
struct pyramid_writer {
    struct cell leaf; /* the one that is open */
    int64_t close_ns; /* what ends by this time may join it */
    int64_t from_ns, to_ns;
    struct pyramid_level *levels;
    uint32_t level_count;
};

/* Adds a slice to the open leaf, if it fits. It must start where the last one ended. */
static inline bool pyramid_extend(struct pyramid_writer *writer, int64_t to_ns, uint32_t channel)
{
    if (to_ns > writer->close_ns)
        return false;
    writer->leaf.ns[channel] += to_ns - writer->to_ns;
    writer->to_ns = to_ns;
    return true;
}

/* Opens a leaf with a slice, which is not empty and starts where the last one ended. */
void pyramid_append(struct pyramid_writer *writer, struct nodes *nodes, int64_t from_ns,
                    int64_t to_ns, uint32_t channel, uint32_t tag, int64_t close_ns);

/* The pyramid of what has been added so far. The writer may go on. */
struct pyramid pyramid_seal(const struct pyramid_writer *writer, struct nodes *nodes);
void pyramid_writer_finish(struct pyramid_writer *writer);

/* A bit for each channel that a pyramid has any time in, CHANNEL_ABSENT aside. */
uint32_t pyramid_channels(const struct pyramid *pyramid, const struct nodes *nodes);

/* Adds the slices between two times to the columns; or adds nothing, and returns false. */
typedef bool pyramid_refiner(void *user, int64_t from_ns, int64_t to_ns, struct columns *columns);

/* Adds a pyramid to the columns. `refine` is asked for leaves that are too wide and hold several
 * slices. Pyramids that share columns must not overlap, and must come in order. */
void pyramid_read(const struct pyramid *pyramid, const struct nodes *nodes, struct columns *columns,
                  pyramid_refiner *refine, void *user);

#endif
