#include "recorder/sampling/frame_rule.h"

#include <dwarf.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "recorder/sampling/expression.h"

/* A signal frame, the largest, takes about three for each register. */
enum { MAX_OPERATIONS = 160 };

struct draft {
    struct register_rule registers[REGISTER_COUNT];
    Dwarf_Op operations[MAX_OPERATIONS];
    size_t register_count, operation_count;
};

static bool add_operations(struct draft *draft, const Dwarf_Op *operations, size_t count)
{
    if (count == 0 || count > MAX_OPERATIONS - draft->operation_count)
        return false;
    memcpy(draft->operations + draft->operation_count, operations, count * sizeof *operations);
    draft->operation_count += count;
    return true;
}

/* A register without a rule keeps its value. Only the return address can be truly undefined. */
static bool add_register(struct draft *draft, Dwarf_Frame *frame, int32_t number,
                         bool *is_undefined)
{
    Dwarf_Op room[3], *operations = NULL;
    size_t count = 0;
    if (dwarf_frame_register(frame, number, room, &operations, &count) != 0)
        return false;
    *is_undefined = count == 0 && operations != NULL;
    if (count == 0)
        return true;
    const uint8_t last = operations[count - 1].atom;
    draft->registers[draft->register_count++] = (struct register_rule){
        .number = (uint8_t)number,
        .is_value = last == DW_OP_stack_value || last == DW_OP_regx,
        .first = (uint16_t)draft->operation_count,
        .count = (uint16_t)count,
    };
    return add_operations(draft, operations, count);
}

static struct frame_rule *copy_rule(Dwarf_Frame *frame)
{
    struct frame_rule head = {0};
    struct draft draft;
    draft.register_count = draft.operation_count = 0;
    Dwarf_Op *cfa = NULL;
    size_t cfa_count = 0;
    const int return_register = dwarf_frame_info(frame, &head.start, NULL, &head.is_signal);
    if (return_register < 0 || return_register >= REGISTER_COUNT ||
        dwarf_frame_cfa(frame, &cfa, &cfa_count) != 0 || !add_operations(&draft, cfa, cfa_count))
        return NULL;
    for (int32_t number = 0; number < REGISTER_COUNT; number++) {
        bool is_undefined = false;
        if (!add_register(&draft, frame, number, &is_undefined))
            return NULL;
        head.is_outermost |= is_undefined && number == return_register;
    }

    const size_t register_bytes = draft.register_count * sizeof *draft.registers;
    const size_t operation_bytes = draft.operation_count * sizeof *draft.operations;
    const size_t operations_at = sizeof head + (register_bytes + 7) / 8 * 8;
    struct frame_rule *const rule = g_malloc(operations_at + operation_bytes);
    *rule = head;
    rule->return_register = (uint8_t)return_register;
    rule->register_count = (uint8_t)draft.register_count;
    rule->cfa_count = (uint16_t)cfa_count;
    rule->operations = memcpy((uint8_t *)rule + operations_at, draft.operations, operation_bytes);
    memcpy(rule->registers, draft.registers, register_bytes);
    return rule;
}

struct frame_rule *frame_rule_create(Dwarf_CFI *cfi, uint64_t address)
{
    Dwarf_Frame *frame = NULL;
    if (cfi == NULL || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return NULL;
    struct frame_rule *const rule = copy_rule(frame);
    free(frame);
    return rule;
}

bool frame_rule_needs_frame_pointer(const struct frame_rule *rule)
{
    return rule->cfa_count == 1 && rule->operations[0].atom == DW_OP_bregx &&
           rule->operations[0].number == REGISTER_FP;
}

bool frame_rule_apply(const struct frame_rule *rule, struct registers *registers,
                      struct stack_memory *stack)
{
    const struct registers callee = *registers;
    uint64_t cfa = 0;
    if (!expression_evaluate(rule->operations, rule->cfa_count, &callee, 0, stack, &cfa))
        return false;
    registers_set(registers, REGISTER_SP, cfa);
    registers->known &= ~(UINT64_C(1) << REGISTER_PC);

    for (const struct register_rule *saved = rule->registers;
         saved < rule->registers + rule->register_count; saved++) {
        uint64_t value = 0;
        const bool is_found = expression_evaluate(rule->operations + saved->first, saved->count,
                                                  &callee, cfa, stack, &value);
        if (is_found && (saved->is_value || stack_memory_read(stack, value, &value)))
            registers_set(registers, saved->number, value);
        /* A copy starts at the stack pointer. What lies below that has been popped already. */
        else if (!is_found || value >= callee.value[REGISTER_SP])
            registers->known &= ~(UINT64_C(1) << saved->number);
    }
    if (!registers_have(registers, rule->return_register))
        return false;
    /* On aarch64 a signal frame holds both the link register and the interrupted address. */
    if (!registers_have(registers, REGISTER_PC))
        registers_set(registers, REGISTER_PC,
                      registers->value[rule->return_register] & CODE_ADDRESS_MASK);
    return true;
}
