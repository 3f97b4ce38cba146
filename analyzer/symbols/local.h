/* Names a variable on the stack, from the debug information of the function that owns it. */
#ifndef ANALYZER_SYMBOLS_LOCAL_H
#define ANALYZER_SYMBOLS_LOCAL_H

#include "symbols/module.h"
#include "symbols/source.h"

/* The name of the variable that holds the byte. NULL if there is none, or if several share it. The
 * name lasts as long as the module is open. */
const char *local_name(struct module *module, struct source *source, uint64_t offset,
                       struct frame_offset byte);

#endif
