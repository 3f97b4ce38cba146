/* Names the sites that processes record as addresses in their code. Any thread may call these. */
#ifndef ANALYZER_RECORDER_CODE_NAMES_H
#define ANALYZER_RECORDER_CODE_NAMES_H

#include "read/stacks.h"
#include "record/common/area.h"
#include "symbols/symbols.h"

/* The one frame that best says where the site is. The strings last as long as `symbols`. */
ember_site_info code_names_find(struct symbols *symbols, struct ember_shared *shared,
                                const struct ember_site_view *site);

/* Adds all the calls that led to the site to `stacks`, and returns their number. A site that is a
 * function's entry has none, and gets 0. */
uint32_t code_names_add_stack(struct symbols *symbols, struct ember_stacks *stacks,
                              struct ember_shared *shared, const struct ember_site_view *site);

#endif
