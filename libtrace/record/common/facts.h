/* Finds out what process_begin says of a process. */
#ifndef EMBER_RECORD_FACTS_H
#define EMBER_RECORD_FACTS_H

#include "record/common/area.h"

/* `pid` is 0 for the calling process; for any other, the caller fills in `parent` and `comm`. The
 * command is left empty if the process has ended. It uses static buffers, so only one thread may
 * call it at a time. */
void ember_facts_gather(struct ember_process_facts *facts, uint32_t pid);

/* Adds a word to a command, quoted so that a shell would read it back. */
void ember_facts_add_word(struct ember_process_facts *facts, const char *word);

#endif
