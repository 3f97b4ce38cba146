/* Lets another OMPT tool, such as Archer, run beside ours, since a runtime has room for only one.
 *
 * The other tool sees the runtime as it would have. It gets every callback that it asks for, and it
 * alone uses the words that the runtime keeps for a tool in each task and region. Our callbacks are
 * handed words from a table instead. */
#ifndef EMBER_PRELOAD_OPENMP_OMPT_CHAIN_H
#define EMBER_PRELOAD_OPENMP_OMPT_CHAIN_H

#include <stdbool.h>

#include "preload/openmp/ompt_abi.h"

/* Initializes `other`, and registers callbacks that serve both tools. If `other` declines, this
 * leaves nothing registered and returns false. It can succeed once in a process. */
bool ompt_chain_start(struct ompt_tool *other, ompt_lookup lookup, int initial_device);

#endif
