/* Packs the commands of a build or a script into lanes, as in a Gantt chart. Launchers such as make
 * have lanes of their own, above the commands that do the work. It never changes once made, so any
 * thread may read it. */
#ifndef ANALYZER_TIMELINE_COMMAND_LANES_H
#define ANALYZER_TIMELINE_COMMAND_LANES_H

#include "model/commands.h"
#include "timeline/packing.h"

/* A command; or one process of a command that has very many, as a pool that renews its workers. */
struct command_bar {
    struct interval life;
    char *name;       /* what sets it apart; text from the trace */
    uint32_t process; /* the index of the one whose command line it has */
    uint32_t lane;
    bool is_launcher;
};

struct command_lane {
    uint32_t first, count; /* in `bars` */
};

struct command_lanes {
    EMBER_ARRAY(struct command_bar) bars; /* by lane, and then by time */
    EMBER_ARRAY(struct command_lane) lanes;
    uint32_t *bar_of_process;
};

/* NULL if the trace has too few commands for a chart to say anything. */
struct command_lanes *command_lanes_create(const struct trace_metadata *metadata);
void command_lanes_destroy(struct command_lanes *lanes);

/* The index of a lane's first bar that ends after a time, or of the bar after its last. */
uint32_t command_lanes_seek(const struct command_lanes *lanes, uint32_t lane, int64_t time_ns);

#endif
