/* One thread, as the drainer sees it: its two queues and the scheduler's events, merged by time. */
#ifndef EMBER_RECORD_LANE_H
#define EMBER_RECORD_LANE_H

#include "record/drain/scout.h"

/* What a process's lanes share. */
struct ember_lane_context {
    struct ember_area *area;
    struct ember_settings settings; /* a copy that the process cannot change */
    uint32_t pid;                   /* for /proc, or 0 if its threads cannot be looked at */
    char comm[EMBER_COMM_BYTES];    /* the name that its threads inherit */

    /* A preload may date an event back to before what the kernel did since the thread's last one.
     * So the scheduler's events are then kept until an event of the thread's own follows them. */
    bool holds_back;

    struct ember_timebase timebase;
    struct ember_output output;
};

struct ember_lane {
    struct ember_lane_context *context;
    struct ember_ring *ring;
    bool is_live;
    bool has_asked_for_switches;
    uint64_t switch_count_at_tick;
    int64_t begin_ns;
    int64_t free_until_ns; /* held events up to here need not wait */
    char comm[EMBER_COMM_BYTES];
    struct ember_slots slots[EMBER_QUEUE_COUNT];
    struct ember_schedule schedule;
    struct ember_scout scout;
    struct ember_track track;
    struct ember_held held;
};

enum ember_visit {
    EMBER_VISIT_IF_DUE, /* one chunk, if there is enough for one */
    EMBER_VISIT_TICK,   /* all that has been recorded, and the thread's totals */
    EMBER_VISIT_LAST,   /* the same, and nothing is held back */
};

/* Reads the clock, and settles the timebase up to it. */
int64_t ember_lanes_now_ns(struct ember_lane_context *context);

/* Starts on the thread that has taken the lane's ring. */
void ember_lane_begin(struct ember_lane *lane);

/* Says again that the thread begins, and starts its totals again, as a window opens. */
void ember_lane_reopen(struct ember_lane *lane, int64_t now_ns);

/* Returns whether more is due. */
bool ember_lane_visit(struct ember_lane *lane, enum ember_visit visit);

/* For a ring that has ended, and for one whose recording ends before the thread does. */
void ember_lane_end_thread(struct ember_lane *lane);
void ember_lane_cut_off(struct ember_lane *lane, int64_t end_ns);

bool ember_lane_is_damaged(const struct ember_lane *lane);

#endif
