#include "recorder/sampling/expression.h"

#include <dwarf.h>

enum { MAX_OPERANDS = 16 };

struct evaluation {
    const struct registers *registers;
    uint64_t cfa;
    struct stack_memory *stack;
    uint64_t operands[MAX_OPERANDS];
    size_t count;
};

static bool push(struct evaluation *evaluation, uint64_t value)
{
    if (evaluation->count == MAX_OPERANDS)
        return false;
    evaluation->operands[evaluation->count++] = value;
    return true;
}

static bool pop(struct evaluation *evaluation, uint64_t *value)
{
    if (evaluation->count == 0)
        return false;
    *value = evaluation->operands[--evaluation->count];
    return true;
}

static bool push_register(struct evaluation *evaluation, uint64_t number, uint64_t offset)
{
    return registers_have(evaluation->registers, number) &&
           push(evaluation, evaluation->registers->value[number] + offset);
}

static bool apply_binary(struct evaluation *evaluation, uint8_t atom)
{
    uint64_t left = 0, right = 0;
    if (!pop(evaluation, &right) || !pop(evaluation, &left))
        return false;
    switch (atom) {
    case DW_OP_plus:
        return push(evaluation, left + right);
    case DW_OP_minus:
        return push(evaluation, left - right);
    case DW_OP_mul:
        return push(evaluation, left * right);
    case DW_OP_and:
        return push(evaluation, left & right);
    case DW_OP_or:
        return push(evaluation, left | right);
    case DW_OP_shl:
        return right < 64 && push(evaluation, left << right);
    case DW_OP_shr:
        return right < 64 && push(evaluation, left >> right);
    case DW_OP_ge:
        return push(evaluation, (int64_t)left >= (int64_t)right);
    case DW_OP_lt:
        return push(evaluation, (int64_t)left < (int64_t)right);
    default:
        return false;
    }
}

static bool apply(struct evaluation *evaluation, const Dwarf_Op *operation)
{
    const uint8_t atom = operation->atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return push(evaluation, (uint64_t)(atom - DW_OP_lit0));
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return push(evaluation, operation->number);
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
        return push_register(evaluation, (uint64_t)(atom - DW_OP_breg0), operation->number);

    uint64_t top = 0;
    switch (atom) {
    case DW_OP_bregx:
        return push_register(evaluation, operation->number, operation->number2);
    case DW_OP_regx:
        return push_register(evaluation, operation->number, 0);
    case DW_OP_call_frame_cfa:
        return push(evaluation, evaluation->cfa);
    case DW_OP_plus_uconst:
        return pop(evaluation, &top) && push(evaluation, top + operation->number);
    case DW_OP_deref:
        return pop(evaluation, &top) && stack_memory_read(evaluation->stack, top, &top) &&
               push(evaluation, top);
    case DW_OP_drop:
        return pop(evaluation, &top);
    case DW_OP_nop:
    case DW_OP_stack_value:
        return true;
    default:
        return apply_binary(evaluation, atom);
    }
}

bool expression_evaluate(const Dwarf_Op *operations, size_t count,
                         const struct registers *registers, uint64_t cfa,
                         struct stack_memory *stack, uint64_t *result)
{
    struct evaluation evaluation = {.registers = registers, .cfa = cfa, .stack = stack};
    for (size_t i = 0; i < count; i++)
        if (!apply(&evaluation, &operations[i]))
            return false;
    return pop(&evaluation, result);
}
