/* Finds what lies at an address in a JVM's code cache: a stub, or a compiled method with those that
 * were inlined into it there. Nothing that it reads from the process is trusted. */
#ifndef ANALYZER_RECORDER_INTERPRETERS_HOTSPOT_CODE_H
#define ANALYZER_RECORDER_INTERPRETERS_HOTSPOT_CODE_H

#include "recorder/interpreters/hotspot_method.h"

struct hotspot_site {
    uint64_t block; /* of the code cache, which holds the code */
    uint32_t compile_id;
    uint64_t frame_bytes;        /* with the return address; 0 if the code has no fixed frame */
    uint64_t prologue_end;       /* or 0 */
    uint64_t original_pc_offset; /* where a deoptimized frame keeps its own return address */
    bool can_be_returned_to;
    uint32_t count;               /* 0 in a stub */
    struct instruction *frames[]; /* innermost first */
};

struct hotspot_code;

/* NULL if the JVM has no code cache yet. The layout and the methods are borrowed. */
struct hotspot_code *hotspot_code_create(const struct hotspot_layout *layout,
                                         struct hotspot_methods *methods, uint32_t tid);
void hotspot_code_destroy(struct hotspot_code *code);

bool hotspot_code_contains(const struct hotspot_code *code, uint64_t address);

/* Describes the instruction that ends at `address`: the call, for a return address, and for a
 * sample the one that it had to wait for. The result lasts until the next call. NULL if no code is
 * there. */
const struct hotspot_site *hotspot_code_find(struct hotspot_code *code, uint32_t tid,
                                             uint64_t address);

#endif
