/* One live process of the recorded tree, and the succession of its images: when each begins, when
 * it ends, and from which totals the next one goes on. Only the main thread calls these. */
#ifndef ANALYZER_RECORDER_PROCESS_H
#define ANALYZER_RECORDER_PROCESS_H

#include "recorder/image.h"
#include "recorder/obstacle.h"

/* The owner fills in the first group, and the rest starts as 0. */
struct process {
    struct images *images; /* NULL if it is not to be recorded */
    uint32_t pid;
    char *const *argv;       /* what `record` launched it with, or NULL */
    bool is_under_way;       /* it began before the recording */
    struct image_start next; /* of its next image, as far as that is known */

    struct image *image; /* NULL while none is being recorded */
    bool is_connected;
    bool may_connect;             /* it is seen from outside, but may only be slow to load */
    GSList *others;               /* the images of more recorders in it, as dlmopen() can bring */
    struct process_stat stat;     /* from when the image began */
    const char *refusal, *remedy; /* why that image's recorder was turned away, or NULL */
};

/* The recorder inside has connected. It is answered unless this returns false, with errno set. */
bool process_connect(struct process *process, int connection);

/* The recorder inside was turned away, for a reason as in obstacle_known(). */
void process_refuse(struct process *process, const char *reason, const char *advice);

/* Whether it runs a program that is not being recorded, as far as its own recorder has told. */
bool process_needs_look(const struct process *process);

/* Takes a fresh reading from /proc. If no image is recording the program that it shows, one starts
 * from outside. */
void process_look(struct process *process, const struct process_stat *stat);

/* It has died, with a status as from waitpid(), or -1. */
void process_end(struct process *process, int wait_status);

/* The recording ends, and the process runs on. `unseen` may be NULL. */
void process_leave(struct process *process, const struct ember_unseen *unseen);

#endif
