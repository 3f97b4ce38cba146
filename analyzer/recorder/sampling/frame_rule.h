/* How to get from a frame to its caller's, at one instruction. libdw works a rule out from the call
 * frame information in microseconds; once it is kept in this form it applies in nanoseconds. */
#ifndef ANALYZER_RECORDER_SAMPLING_FRAME_RULE_H
#define ANALYZER_RECORDER_SAMPLING_FRAME_RULE_H

#include <elfutils/libdw.h>

#include "recorder/sampling/memory.h"
#include "recorder/sampling/registers.h"

/* Where the caller's value of one register is. */
struct register_rule {
    uint8_t number;
    bool is_value;         /* the expression gives the value, and not its address */
    uint16_t first, count; /* its part of the frame rule's `operations` */
};

struct frame_rule {
    uint64_t start;    /* the first address at which the same rule holds */
    bool is_outermost; /* a thread starts here */
    bool is_signal;    /* the kernel made this frame to call a handler */
    uint8_t return_register;
    uint8_t register_count;
    uint16_t cfa_count;   /* the canonical frame address is the first operations' result */
    Dwarf_Op *operations; /* in the same allocation */
    struct register_rule registers[];
};

/* NULL if `cfi` says nothing of the address. Free it with g_free(). */
struct frame_rule *frame_rule_create(Dwarf_CFI *cfi, uint64_t address);

/* Whether the frame is found through the frame pointer. */
bool frame_rule_needs_frame_pointer(const struct frame_rule *rule);

/* Turns a frame's registers into its caller's. False if the return address cannot be had. */
bool frame_rule_apply(const struct frame_rule *rule, struct registers *registers,
                      struct stack_memory *stack);

#endif
