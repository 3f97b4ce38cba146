/* Lays a call graph out as a flame graph. Each chain of calls is a box as wide as its time, and its
 * callees are in the row below it, in the order of their names. Positions are shares of the width,
 * so one layout can be drawn at any size (draw/flame.h). */
#ifndef VIEWER_STATE_FLAME_H
#define VIEWER_STATE_FLAME_H

#include "analysis/profile/callgraph.h"

enum flame_box_kind {
    FLAME_ALL,    /* the call graph's root */
    FLAME_OWN,    /* a function of the user's */
    FLAME_SYSTEM, /* one of the system or of a runtime */
    FLAME_KERNEL, /* the time that the function above spent in the kernel */
    FLAME_MARK,   /* frames are missing here */
    FLAME_NARROW, /* all the callees that are each too narrow to draw */
    FLAME_BOX_KIND_COUNT,
};

struct flame_box {
    enum flame_box_kind kind;
    uint32_t node; /* in the call graph; for FLAME_KERNEL and FLAME_NARROW, the caller's */
    uint32_t row;  /* from the top */
    double left, width;
    int64_t time_ns;
};

struct flame {
    const struct callgraph *graph;       /* not owned */
    EMBER_ARRAY(struct flame_box) boxes; /* row by row, and from the left */
    uint32_t row_count;
    uint32_t kinds; /* a bit for each kind of box that occurs */

    /* The owner may set these after flame_init(), and keeps them. */
    const bool *matches;     /* by function: whether a search found it */
    const int64_t *other_ns; /* by node: its time in the run to compare with */
    bool is_before;          /* that run is the later one */
};

/* Lays out the calls under node `top`, which gets the whole width: 0 shows everything, and another
 * node zooms in. `least_width` is the share of the narrowest box, such as that of one pixel. */
void flame_init(struct flame *flame, const struct callgraph *graph, uint32_t top,
                double least_width);
void flame_finish(struct flame *flame);

/* The function of a box, or NULL if it stands for none. */
const struct callgraph_symbol *flame_box_function(const struct flame *flame,
                                                  const struct flame_box *box);

/* How much longer a box's calls took in the later run. It is 0 without a run to compare with. */
int64_t flame_box_change_ns(const struct flame *flame, const struct flame_box *box);

/* The text for a box itself. It may hold any bytes from a trace. */
const char *flame_box_name(const struct flame *flame, const struct flame_box *box);

/* A box's name, file and figures in one line, for a tooltip. The caller frees it. */
char *flame_box_describe(const struct flame *flame, const struct flame_box *box);

#endif
