#include "recorder/inspect/x86_64/cycle.h"

#include <glib.h>
#include <string.h>

/* The search runs while the thread may be stopped, so it gives up early. The last two kinds are
 * only sought for a thread that is known to spin. */
enum { MOST_PLAIN_NODES = 160, MOST_NODES = 640, MOST_DEPTH = MOST_CALLERS + 3 };

/* It has no padding, and is compared as bytes. */
struct state {
    uint64_t address;
    uint64_t returns[MOST_DEPTH]; /* innermost first, and then zeros */
    uint64_t has_passed;          /* the instruction that the kind of cycle calls for */
};

struct node {
    struct state state;
    struct op op;
    uint32_t parent, length;
};

/* It is breadth first, so the nodes are also its queue. */
struct search {
    struct code_reader *code;
    enum cycle_kind kind;
    uint64_t yield_return;
    struct state goal;
    struct node *nodes;
    uint32_t count, limit;
    bool is_found;
};

static void reach(struct search *search, uint32_t parent, const struct state *state)
{
    const uint32_t length = search->nodes[parent].length + 1;
    search->is_found |= memcmp(state, &search->goal, sizeof *state) == 0;
    if (state->address == 0 || search->count == search->limit || length >= LONGEST_CYCLE)
        return;
    for (uint32_t i = 0; i < search->count; i++)
        if (search->nodes[i].state.address == state->address &&
            memcmp(&search->nodes[i].state, state, sizeof *state) == 0)
            return;
    search->nodes[search->count++] =
        (struct node){.state = *state, .parent = parent, .length = length};
}

static bool is_allowed(enum cycle_kind kind, const struct op *op)
{
    const struct operand *const memory = op_memory(op), *const source = &op->operands[1];
    const bool stores_zero =
        op->kind == OP_MOVE && source->kind == OPERAND_IMMEDIATE && source->value == 0;
    if (kind != CYCLE_PLAIN && kind != CYCLE_WITH_LOCKING)
        return op->kind != OP_TRAP;
    return op->kind != OP_OTHER && op->kind < OP_SYSTEM_CALL &&
           (memory == NULL || !memory->is_written || op->is_atomic || operand_is_local(memory) ||
            (kind == CYCLE_WITH_LOCKING && stores_zero));
}

static bool is_called_for(enum cycle_kind kind, const struct op *op)
{
    const struct operand *const memory = op_memory(op);
    if (kind == CYCLE_WITH_LOCKING)
        return memory != NULL && memory->is_read && !memory->is_written &&
               !operand_is_local(memory) && op->kind < OP_JUMP;
    return op->is_atomic || (kind == CYCLE_WITH_LOAD && memory != NULL && memory->is_read &&
                             !operand_is_local(memory) && op->kind < OP_JUMP);
}

/* A call into another module goes through a table, either at once or by way of a stub. */
static bool calls_import(struct code_reader *code, const struct op *call)
{
    struct op op = *call;
    if (op.operands[0].kind == OPERAND_IMMEDIATE) {
        if (!decode_op(code, op_target(code, call), &op) ||
            (op.kind == OP_NOTHING && !decode_op(code, op.address + op.size_bytes, &op)) ||
            op.kind != OP_JUMP)
            return false;
    }
    return op.operands[0].kind == OPERAND_MEMORY && op.operands[0].base == NO_REGISTER &&
           op.operands[0].index == NO_REGISTER;
}

static void expand(struct search *search, uint32_t index)
{
    struct op *const op = &search->nodes[index].op;
    struct state next = search->nodes[index].state;
    if (!decode_op(search->code, next.address, op) || !is_allowed(search->kind, op))
        return;
    next.address += op->size_bytes;
    if (search->kind == CYCLE_WITH_LOCKING && op->kind == OP_CALL && calls_import(search->code, op))
        *op = (struct op){op->address, op->size_bytes, .kind = OP_IMPORT, .writes = CALL_CLOBBERS};
    next.has_passed |= is_called_for(search->kind, op);
    const size_t rest_bytes = sizeof next.returns - sizeof next.returns[0];
    if (op->kind == OP_CALL && next.address == search->yield_return) {
        *op = (struct op){op->address, op->size_bytes, .kind = OP_PAUSE, .writes = CALL_CLOBBERS};
    } else if (op->kind == OP_CALL) {
        if (next.returns[MOST_DEPTH - 1] != 0)
            return;
        memmove(next.returns + 1, next.returns, rest_bytes);
        next.returns[0] = next.address;
    } else if (op->kind == OP_RETURN) {
        next.address = next.returns[0];
        memmove(next.returns, next.returns + 1, rest_bytes);
        next.returns[MOST_DEPTH - 1] = 0;
    } else if (op->kind == OP_BRANCH) {
        reach(search, index, &next);
    }
    if (op->kind == OP_BRANCH || op->kind == OP_JUMP || op->kind == OP_CALL)
        next.address = op_target(search->code, op);
    reach(search, index, &next);
}

bool cycle_find(struct code_reader *code, const struct code_position *position,
                enum cycle_kind kind, struct cycle *cycle)
{
    const uint32_t limit =
        kind == CYCLE_PLAIN || kind == CYCLE_WITH_LOCKING ? MOST_PLAIN_NODES : MOST_NODES;
    g_autofree struct node *nodes = g_new(struct node, limit);
    struct search search = {.code = code,
                            .kind = kind,
                            .yield_return = position->yield_return,
                            .goal = {.address = position->address, .has_passed = true},
                            .nodes = nodes,
                            .count = 1,
                            .limit = limit};
    memcpy(search.goal.returns, position->returns, sizeof position->returns);
    nodes[0] = (struct node){.state = search.goal};
    nodes[0].state.has_passed = kind == CYCLE_PLAIN;

    uint32_t index = 0;
    for (; index < search.count && !search.is_found; index++)
        expand(&search, index);
    if (!search.is_found)
        return false;
    cycle->count = nodes[--index].length + 1;
    for (uint32_t i = cycle->count; i-- > 0; index = nodes[index].parent)
        cycle->ops[i] = nodes[index].op;
    return true;
}
