/* What the recording says that it could not see. The metadata gathers these from all processes, and
 * report/unseen.h adds what the trace's own condition shows. */
#ifndef ANALYZER_MODEL_UNSEEN_H
#define ANALYZER_MODEL_UNSEEN_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Of those that are missing, and again of the others. */
enum { UNSEEN_MOST_KEPT = 12 };

struct unseen {
    char *what;
    char *advice; /* how to see it, or NULL */
    bool missing; /* something that ran is not in the trace, which is then incomplete */
};

struct unseen_set {
    GArray *kept;      /* of struct unseen, in the order in which they were added */
    uint64_t left_out; /* how many more there were, all different */
    bool any_missing;

    GHashTable *texts; /* of all that were added, to find repeats */
    uint32_t kept_missing;
};

void unseen_set_init(struct unseen_set *set);
void unseen_set_finish(struct unseen_set *set);

/* Copies the texts. An empty `advice` is the same as NULL, and a repeat is ignored. */
void unseen_set_add(struct unseen_set *set, const char *what, const char *advice, bool missing);

/* An empty array of struct unseen, which frees the texts of its elements. */
GArray *unseen_array_create(void);

#endif
