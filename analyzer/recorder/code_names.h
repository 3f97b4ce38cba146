/* Names the sites that processes record as addresses in their code, for all of a run's drains. */
#ifndef ANALYZER_RECORDER_CODE_NAMES_H
#define ANALYZER_RECORDER_CODE_NAMES_H

#include "record/common/area.h"

struct code_names;

struct code_names *code_names_create(void);
void code_names_destroy(struct code_names *names);

/* Any thread may call these two. The strings last as long as `names`. The second gives a remark on
 * the sites named since its last call, or NULL. */
ember_site_info code_names_find(struct code_names *names, struct ember_shared *shared,
                                const struct ember_site_view *site);
const char *code_names_take_note(struct code_names *names);

#endif
