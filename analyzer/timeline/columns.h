/* Time cut into columns, one for each pixel, and how each column's time was spent. */
#ifndef ANALYZER_TIMELINE_COLUMNS_H
#define ANALYZER_TIMELINE_COLUMNS_H

#include "model/thread_state.h"

/* A channel is one way to spend time: an enum state, or one of these. */
enum {
    CHANNEL_GC_WAITING = STATE_COUNT, /* taken out of STATE_GC */
    CHANNEL_LOCK,                     /* this and the next three are taken out of STATE_WAITING */
    CHANNEL_BARRIER,                  /* or a join */
    CHANNEL_IO,
    CHANNEL_SPINNING, /* yielding the CPU; the viewer adds the spinning that samples show */
    CHANNEL_ABSENT,   /* nothing lives in the row */
    CHANNEL_COUNT,
};

/* The channel of a wait with an EMBER_REASON_... */
static inline uint32_t channel_of_reason(uint64_t reason)
{
    switch (reason) {
    case EMBER_REASON_LOCK:
        return CHANNEL_LOCK;
    case EMBER_REASON_BARRIER:
    case EMBER_REASON_JOIN:
        return CHANNEL_BARRIER;
    case EMBER_REASON_IO:
        return CHANNEL_IO;
    case EMBER_REASON_YIELD:
        return CHANNEL_SPINNING;
    default:
        return STATE_WAITING;
    }
}

static inline bool channel_is_wait(uint32_t channel)
{
    return channel == STATE_WAITING || (channel >= CHANNEL_LOCK && channel <= CHANNEL_SPINNING);
}

static inline uint32_t channel_of(const struct thread_state *thread, enum state state)
{
    if (state == STATE_WAITING) {
        const struct activity *top = thread_top(thread);
        return top != NULL && top->kind == ACTIVITY_WAIT ? channel_of_reason(top->variety)
                                                         : STATE_WAITING;
    }
    return state == STATE_GC && thread->gc_waiting ? CHANNEL_GC_WAITING : (uint32_t)state;
}

struct column {
    int64_t from_ns, to_ns; /* each may be moved by under a column, to the edge of a cell */
    int64_t ns[CHANNEL_ABSENT];
    int64_t tag_ns; /* the length of its longest slice */
    uint32_t tag;   /* that slice's thread on a CPU's row, or its reason on a task's, plus one */
};

struct column_grid {
    int64_t origin_ns;
    double offset_ns, visible_ns;
};

struct columns {
    struct column *at;
    uint32_t count;
    int64_t step_ns; /* the width of the narrowest column that has any */
    bool rough;      /* some shares are averages over more than their column */
    uint32_t cursor;

    /* The edges are kept from one reset to the next, as all the rows of a redraw share them. */
    struct column_grid grid;
    int64_t *edges_ns;
};

/* Makes `count` empty columns, of `visible_ns` in all, from `offset_ns` after `origin_ns`. Those
 * narrower than a nanosecond may hold no time. `columns` may be all zero, or used before. */
void columns_reset(struct columns *columns, int64_t origin_ns, double offset_ns, double visible_ns,
                   uint32_t count);
void columns_finish(struct columns *columns);

static inline int64_t columns_from_ns(const struct columns *columns)
{
    return columns->at[0].from_ns;
}

static inline int64_t columns_to_ns(const struct columns *columns)
{
    return columns->at[columns->count - 1].to_ns;
}

/* The first column that ends after a time, or `count`. Quickest when times come in order. */
uint32_t columns_seek(struct columns *columns, int64_t time_ns);

/* Adds an interval that is all of one channel. */
void columns_add(struct columns *columns, int64_t from_ns, int64_t to_ns, uint32_t channel,
                 uint32_t tag);

/* The column to draw at `index`: that one or, if it is empty, the last before it that is not. */
const struct column *columns_shown(const struct columns *columns, uint32_t index);

#endif
