/* Finds out what process_begin says of this process. */
#ifndef EMBER_RECORD_FACTS_H
#define EMBER_RECORD_FACTS_H

#include "record/common/area.h"

/* With the host's lock held. */
void ember_facts_gather(struct ember_process_facts *facts);

#endif
