/* Evaluates the DWARF expressions in call frame information. Signal frames, PLT entries and
 * functions that realign the stack have them. libdw parses them, but has no public evaluator. */
#ifndef ANALYZER_RECORDER_SAMPLING_EXPRESSION_H
#define ANALYZER_RECORDER_SAMPLING_EXPRESSION_H

#include <elfutils/libdw.h>

#include "recorder/sampling/memory.h"
#include "recorder/sampling/registers.h"

/* `cfa` is the canonical frame address. False if the expression is malformed, branches, or needs a
 * register or memory that is not at hand. */
bool expression_evaluate(const Dwarf_Op *operations, size_t count,
                         const struct registers *registers, uint64_t cfa,
                         struct stack_memory *stack, uint64_t *result);

#endif
