#include "recorder/inspect/x86_64/spin.h"

#include <emberline/events.h>

#include "recorder/inspect/x86_64/accesses.h"
#include "recorder/inspect/x86_64/symbolic.h"

/* The registers and the local variable that hold a copy of an atomic instruction's result. */
struct copies {
    uint32_t registers;
    int64_t local; /* by its displacement, or INT64_MIN */
};

static bool holds_copy(const struct copies *copies, const struct operand *operand)
{
    if (operand->kind == OPERAND_MEMORY)
        return operand_is_local(operand) && operand->value == copies->local;
    return operand->kind == OPERAND_REGISTER && (copies->registers >> operand->base & 1) != 0;
}

static void follow_copies(struct copies *copies, const struct op *op)
{
    const struct operand *const to = &op->operands[0];
    const bool is_copy =
        (op->kind == OP_MOVE || op->kind == OP_MOVE_SIGNED) && holds_copy(copies, &op->operands[1]);
    copies->registers &= ~op->writes;
    if (op->is_atomic && (op->kind == OP_FETCH_ADD || op->kind == OP_EXCHANGE))
        *copies = (struct copies){1U << op->operands[1].base, INT64_MIN};
    else if (is_copy && to->kind == OPERAND_REGISTER)
        copies->registers |= 1U << to->base;
    else if (is_copy && operand_is_local(to))
        copies->local = to->value;
}

/* A ticket lock compares its ticket with what it polls, and a queue lock reaches the node before
 * its own through what it swapped out. A barrier compares its count of arrivals, but only once. */
static bool waits_in_queue(struct code_reader *code, const struct cycle *cycle)
{
    uint32_t first = 0;
    for (uint32_t i = 0; i < cycle->count; i++)
        first = cycle->ops[i].address < cycle->ops[first].address ? i : first;
    struct op before[MOST_OPS_BEFORE];
    const uint32_t count = decode_before(code, cycle->ops[first].address, before);
    struct copies copies = {0, INT64_MIN};
    bool has_swapped = false, uses_node = false;
    for (uint32_t i = 0; i < count + cycle->count * 2; i++) {
        const struct op *const op =
            i < count ? &before[i] : &cycle->ops[(first + i - count) % cycle->count];
        const struct operand *const memory = op_memory(op);
        uses_node |= has_swapped && memory != NULL && (copies.registers >> memory->base & 1) != 0;
        if (i >= count && op->kind == OP_COMPARE && op->operands[1].kind != OPERAND_IMMEDIATE &&
            holds_copy(&copies, &op->operands[0]) != holds_copy(&copies, &op->operands[1]))
            return true;
        if (op->is_atomic)
            has_swapped = op->kind == OP_EXCHANGE;
        follow_copies(&copies, op);
    }
    return uses_node;
}

/* `polling` is the innermost loop that reads memory. */
static uint8_t kind_of_spin(struct code_reader *code, const struct code_position *position,
                            const struct cycle *polling)
{
    const struct cycle_effect inner = symbolic_run(polling);
    if (inner.acquires || waits_in_queue(code, polling))
        return EMBER_SPIN_LOCK;
    struct cycle outer;
    if (!cycle_find(code, position, CYCLE_WITH_ATOMIC, &outer))
        return EMBER_SPIN_FLAG;
    const struct cycle_effect effect = symbolic_run(&outer);
    return effect.acquires_polled || (effect.acquires && !inner.polls_other) ? EMBER_SPIN_LOCK
                                                                             : EMBER_SPIN_FLAG;
}

struct spin spin_judge(struct code_reader *code, const struct code_position *position,
                       bool has_paused)
{
    struct cycle cycle;
    struct cycle_effect effect = {0};
    if (!has_paused && cycle_find(code, position, CYCLE_PLAIN, &cycle))
        effect = symbolic_run(&cycle);
    if (has_paused || (effect.pauses && effect.atomic_count == 0))
        return (struct spin){.kind = cycle_find(code, position, CYCLE_WITH_LOAD, &cycle)
                                         ? kind_of_spin(code, position, &cycle)
                                         : EMBER_SPIN_FLAG,
                             .proof = PROOF_NOT_NEEDED};

    /* A loop that only counts up to a local variable is work, such as it is. */
    if (effect.computes || !(effect.polls_other || (effect.polls_local && !effect.counts)))
        return (struct spin){.kind = EMBER_SPIN_NONE, .proof = PROOF_NOT_NEEDED};
    /* A second atomic instruction releases the lock, so such a loop does get it. */
    if (effect.atomic_count > 0)
        return (struct spin){.kind = effect.acquires && effect.atomic_count == 1 ? EMBER_SPIN_LOCK
                                                                                 : EMBER_SPIN_NONE,
                             .proof = PROOF_FAILED_ATOMIC};
    return (struct spin){.kind = kind_of_spin(code, position, &cycle),
                         .proof = effect.counts ? PROOF_SAME_ADDRESS : PROOF_SAME_IF_KNOWN};
}

bool spin_can_poll_queue(struct code_reader *code, const struct code_position *position)
{
    struct cycle cycle;
    if (!cycle_find(code, position, CYCLE_WITH_LOCKING, &cycle))
        return false;
    const struct cycle_effect effect = symbolic_run(&cycle);
    return !effect.counts && !effect.computes && effect.polls_plainly &&
           ((effect.acquires && !effect.acquires_polled) || effect.import_count >= 2);
}
