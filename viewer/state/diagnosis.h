/* What `explain` says of a trace or a range, kept for the Findings panel, the track of lost cores
 * and the source's margin. It never changes once made, and jobs share it by reference counting. */
#ifndef VIEWER_STATE_DIAGNOSIS_H
#define VIEWER_STATE_DIAGNOSIS_H

#include "state/jobs.h"
#include "timeline/lost_cores.h"

/* A range with more events than this is explained only on request. */
enum { EAGER_DIAGNOSIS_EVENTS = 20000000 };

/* A stack that is to blame, with its share of a finding's lost time. */
struct blamed_stack {
    struct weighted_stack stack;
    uint32_t user_stack; /* as in struct hot_line */
};

struct told_finding {
    struct finding figures;
    char *subject; /* its line or its command, or NULL */
    char *reason, *evidence, *advice;
    GArray *stacks; /* of struct blamed_stack; empty if no samples bear on it */
};

struct diagnosis {
    char *failure; /* why there are no figures, or NULL */
    char *verdict;
    GPtrArray *notes;
    GArray *unseen;
    uint32_t cores;
    double useful, losses[CAUSE_COUNT];
    enum cause ranked[CAUSE_COUNT]; /* the costliest first */
    EMBER_ARRAY(struct told_finding) findings;
    struct lost_cores lost; /* empty for a range */
};

struct diagnosis *diagnosis_ref(struct diagnosis *diagnosis);
void diagnosis_unref(struct diagnosis *diagnosis);

/* Each starts a job. The first gives a document its `diagnosis`, and the second gives the panels
 * theirs of the selected range. */
void diagnosis_start(struct view *view, struct document *document);
void diagnosis_start_for_range(struct view *view);

/* That of the selected range, or else of the active trace. NULL until it is made. */
struct diagnosis *view_diagnosis(const struct view *view);

/* The line to show for a finding: its own, or else its hottest. Its file may be empty. */
ember_site_info finding_source(const struct finding *finding);

/* "1. serial, 44.3%: main (setup.c:28)"; free it. */
char *finding_title(const struct diagnosis *diagnosis, uint32_t number);

/* Selects a finding of view_diagnosis(), and opens its source; or NO_FINDING for none. */
void view_select_finding(struct view *view, uint32_t number);

/* Selects a finding of the whole trace, or none, and turns to it. An open flame graph stays, and
 * shows its lost time. */
void view_show_loss(struct view *view, uint32_t number);

/* The layer of a document's lost cores that is drawn at a point of their track, or NULL. */
struct placed_track;
const struct loss_layer *lost_layer_at(const struct view *view, const struct placed_track *placed,
                                       double x, double y);

#endif
