#include "recorder/inspect/x86_64/symbolic.h"

#include <glib.h>

/* The first turn may start in the middle, and so the last two are compared. */
enum { TURNS = 3, MOST_CELLS = 96 };

/* What a value was worked out from. */
enum origin {
    FROM_LOCAL = 1,  /* a local variable that the cycle has not written */
    FROM_OTHER = 2,  /* any other memory that it has not written */
    FROM_ATOMIC = 4, /* the result of an atomic instruction */
    FROM_OR = 8,     /* its last step set some bits */
    FROM_MEMORY = FROM_LOCAL | FROM_OTHER | FROM_ATOMIC,
};

/* An unknown plus a constant. The unknown 0 is zero. */
struct symbol {
    uint64_t unknown, constant;
    uint8_t origin;
};

struct cell {
    struct symbol address, value;
};

/* What one instruction did on one turn. */
struct outcome {
    struct symbol result, address;
    struct symbol stored, expected; /* by an atomic instruction */
};

struct machine {
    struct symbol registers[REGISTER_COUNT];
    struct cell cells[MOST_CELLS]; /* the memory that has been written */
    uint32_t cell_count;
};

static bool are_equal(struct symbol a, struct symbol b)
{
    return a.unknown == b.unknown && a.constant == b.constant;
}

static struct symbol constant(uint64_t value)
{
    return (struct symbol){.constant = value};
}

/* Some function of the two. */
static struct symbol mix(struct symbol a, struct symbol b)
{
    const uint64_t words[] = {a.unknown, a.constant, b.unknown, b.constant};
    uint64_t hash = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        hash = (hash ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    return (struct symbol){.unknown = hash, .origin = (a.origin | b.origin) & FROM_MEMORY};
}

static struct symbol add(struct symbol a, struct symbol b)
{
    if (a.unknown != 0 && b.unknown != 0)
        return mix(a, b);
    return (struct symbol){a.unknown + b.unknown, a.constant + b.constant,
                           (a.origin | b.origin) & FROM_MEMORY};
}

static struct symbol address_of(const struct machine *machine, const struct operand *memory)
{
    struct symbol address = constant(0);
    if (memory->base != NO_REGISTER)
        address = machine->registers[memory->base];
    if (memory->index != NO_REGISTER)
        address = mix(address, mix(machine->registers[memory->index], constant(memory->scale)));
    return add(address, constant((uint64_t)memory->value));
}

static struct cell *find_cell(struct machine *machine, struct symbol address)
{
    for (uint32_t i = 0; i < machine->cell_count; i++)
        if (are_equal(machine->cells[i].address, address))
            return &machine->cells[i];
    return NULL;
}

static struct symbol load(struct machine *machine, struct symbol address, enum origin origin)
{
    const struct cell *const cell = find_cell(machine, address);
    return cell != NULL ? cell->value
                        : (struct symbol){mix(address, address).unknown, 0, (uint8_t)origin};
}

static void store(struct machine *machine, struct symbol address, struct symbol value)
{
    struct cell *cell = find_cell(machine, address);
    if (cell == NULL && machine->cell_count < MOST_CELLS)
        cell = &machine->cells[machine->cell_count++];
    if (cell != NULL)
        *cell = (struct cell){address, value};
}

static struct symbol read_operand(struct machine *machine, const struct operand *operand)
{
    if (operand->kind == OPERAND_MEMORY)
        return load(machine, address_of(machine, operand),
                    operand_is_local(operand) || operand->is_obscure ? FROM_LOCAL : FROM_OTHER);
    return operand->kind == OPERAND_REGISTER && operand->base != NO_REGISTER
               ? machine->registers[operand->base]
               : constant((uint64_t)operand->value);
}

static struct symbol mix_inputs(struct machine *machine, const struct op *op)
{
    struct symbol result = constant(op->address);
    for (uint32_t i = 0; i < REGISTER_COUNT; i++)
        if ((op->reads >> i & 1) != 0)
            result = mix(result, machine->registers[i]);
    const struct operand *const memory = op_memory(op);
    if (memory != NULL && memory->is_read)
        result = mix(result, read_operand(machine, memory));
    result.origin |= op->kind == OP_OR ? FROM_OR : 0;
    return result;
}

static struct symbol evaluate(struct machine *machine, const struct op *op)
{
    const struct symbol first = read_operand(machine, &op->operands[0]);
    const struct symbol second = read_operand(machine, &op->operands[1]);
    if (op->kind == OP_MOVE || op->kind == OP_MOVE_SIGNED)
        return second;
    if (op->kind == OP_ADDRESS)
        return address_of(machine, &op->operands[1]);
    if (op->kind == OP_ADD)
        return add(first, second);
    if (op->kind == OP_SUBTRACT && second.unknown == 0)
        return add(first, constant(-second.constant));
    return mix_inputs(machine, op);
}

/* Returns what a pop gives. */
static struct symbol move_stack(struct machine *machine, const struct op *op)
{
    struct symbol *const sp = &machine->registers[REGISTER_SP];
    const uint64_t word_bytes = sizeof(uint64_t);
    if (op->kind == OP_PUSH || op->kind == OP_CALL) {
        *sp = add(*sp, constant(-word_bytes));
        store(machine, *sp, read_operand(machine, &op->operands[0]));
        return constant(0);
    }
    if (op->kind == OP_LEAVE)
        *sp = machine->registers[REGISTER_FP];
    const struct symbol top = load(machine, *sp, 0);
    *sp = add(*sp, constant(word_bytes));
    return top;
}

static struct outcome run_op(struct machine *machine, const struct op *op)
{
    const struct operand *const memory = op_memory(op);
    struct outcome outcome = {0};
    uint32_t writes = op->writes;
    if (memory != NULL)
        outcome.address = address_of(machine, memory);
    if (op->kind == OP_PUSH || op->kind == OP_POP || op->kind == OP_LEAVE || op->kind == OP_CALL ||
        op->kind == OP_RETURN) {
        outcome.result = move_stack(machine, op);
        writes &= ~(1U << REGISTER_SP);
    } else if (op->is_atomic) {
        /* It is taken to fail, and so to leave memory as it was. */
        outcome.stored = read_operand(machine, &op->operands[1]);
        outcome.expected = machine->registers[REGISTER_AX];
        outcome.result = load(machine, outcome.address, FROM_ATOMIC);
    } else {
        outcome.result = evaluate(machine, op);
        if (memory != NULL && memory->is_written)
            store(machine, outcome.address, outcome.result);
    }
    for (uint32_t i = 0; i < REGISTER_COUNT; i++)
        if ((writes >> i & 1) != 0)
            machine->registers[i] = outcome.result;
    return outcome;
}

static bool is_zero(struct symbol symbol)
{
    return are_equal(symbol, constant(0));
}

/* A lock is free at zero, and what its taker stores does not depend on what was there, but for the
 * other bits of the word. To store zero takes a job from a slot, and to add takes a turn. */
static bool acquires(const struct op *op, const struct outcome *outcome)
{
    const uint8_t origin = outcome->stored.origin;
    const bool is_fixed = (origin & (FROM_OTHER | FROM_ATOMIC)) == 0 && !is_zero(outcome->stored);
    if (op->kind != OP_COMPARE_EXCHANGE)
        return op->kind == OP_TEST_AND_SET || (op->kind == OP_EXCHANGE && is_fixed);
    return (origin & FROM_OR) != 0 ||
           (is_fixed && (outcome->expected.unknown != 0 || is_zero(outcome->expected)));
}

static bool is_loaded(const struct cycle *cycle, const struct outcome *outcomes,
                      struct symbol address)
{
    for (uint32_t i = 0; i < cycle->count; i++) {
        const struct operand *const memory = op_memory(&cycle->ops[i]);
        if (memory != NULL && !memory->is_written && are_equal(outcomes[i].address, address))
            return true;
    }
    return false;
}

/* A count goes by a constant step. It may be copied and tested, and that is all. */
static bool only_counts(const struct op *op, struct symbol before, struct symbol after)
{
    return before.unknown == after.unknown || op->kind == OP_COMPARE || op->kind == OP_BRANCH;
}

struct cycle_effect symbolic_run(const struct cycle *cycle)
{
    struct machine machine = {0};
    for (uint32_t i = 0; i < REGISTER_COUNT; i++)
        machine.registers[i].unknown = i + 1;
    struct outcome turns[2][LONGEST_CYCLE];
    for (uint32_t turn = 0; turn < TURNS; turn++)
        for (uint32_t i = 0; i < cycle->count; i++)
            turns[turn == TURNS - 1][i] = run_op(&machine, &cycle->ops[i]);

    struct cycle_effect effect = {0};
    for (uint32_t i = 0; i < cycle->count; i++) {
        const struct op *const op = &cycle->ops[i];
        const struct outcome *const before = &turns[0][i], *const after = &turns[1][i];
        const bool is_steady = are_equal(before->result, after->result);
        effect.pauses |= op->kind == OP_PAUSE;
        effect.counts |= !is_steady;
        effect.computes |= !are_equal(before->address, after->address) ||
                           !only_counts(op, before->result, after->result);
        if (op->kind == OP_BRANCH && is_steady) {
            effect.polls_local |= (after->result.origin & FROM_LOCAL) != 0;
            effect.polls_plainly |= (after->result.origin & FROM_OTHER) != 0;
            effect.polls_other |= (after->result.origin & (FROM_OTHER | FROM_ATOMIC)) != 0;
        }
        effect.atomic_count += op->is_atomic;
        effect.import_count += op->kind == OP_IMPORT;
        if (op->is_atomic && acquires(op, after)) {
            effect.acquires = true;
            effect.acquires_polled |= is_loaded(cycle, turns[1], after->address);
        }
    }
    return effect;
}
