/* Finds the ids of new processes and threads, on the whole machine. The kernel hands ids out in
 * rising order and shows the latest, so a look costs one small read however large the program is,
 * and needs no privilege. */
#ifndef ANALYZER_RECORDER_NEW_IDS_H
#define ANALYZER_RECORDER_NEW_IDS_H

#include <stdbool.h>
#include <stdint.h>

struct new_ids {
    int fd;
    uint32_t taken, seen; /* the ids after the first, up to the second, are yet to be taken */
    int64_t seen_ns;      /* when they were seen, which is after they were handed out */
};

/* Ids that are handed out from now on are new. */
void new_ids_init(struct new_ids *ids);
void new_ids_finish(struct new_ids *ids);

/* Looks for more. Take them a moment later: by then a thread or process with the recorder inside
 * has usually announced itself. */
void new_ids_look(struct new_ids *ids);

static inline bool new_ids_are_waiting(const struct new_ids *ids)
{
    return ids->taken != ids->seen;
}

/* The next id that a look has seen, or 0. */
uint32_t new_ids_take(struct new_ids *ids);

#endif
