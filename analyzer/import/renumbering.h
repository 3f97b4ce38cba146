/* Sites and stacks are numbered for each trace. This gives the events of an open trace the numbers
 * that they need in one that is being built. */
#ifndef ANALYZER_IMPORT_RENUMBERING_H
#define ANALYZER_IMPORT_RENUMBERING_H

#include "import/builder.h"

struct renumbering {
    const ember_trace *trace;
    struct builder *builder;

    /* Each of these, if it is set, may change a site or a frame on its way. */
    void (*edit_site)(void *user, ember_site_info *site);
    void (*edit_frame)(void *user, ember_frame_info *frame);
    void *user;

    /* Private: the new number by the old, or 0. */
    GArray *sites;
    uint32_t *stacks;
};

void renumbering_init(struct renumbering *renumbering, const ember_trace *trace,
                      struct builder *builder);
void renumbering_finish(struct renumbering *renumbering);

/* A copy of the event, whose fields are in `fields`. Its texts are still the original's. */
ember_event renumbering_apply(struct renumbering *renumbering, const ember_event *event,
                              ember_value *fields);

#endif
