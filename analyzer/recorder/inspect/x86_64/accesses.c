#include "recorder/inspect/x86_64/accesses.h"

#include <emberline/events.h>

/* Instructions vary in length, but a reading that starts at a wrong byte soon falls into step. */
enum { LOOK_BACK_BYTES = 112, UNSURE_BYTES = 16, LOOK_AHEAD_OPS = 40 };

/* How far from the sampled instruction an access may be. A CPU retires several at once. */
enum { REACH_BEFORE = 4, REACH_AFTER = 3 };

/* A local variable lies no further than this above the stack pointer. */
enum { LARGEST_FRAME_BYTES = 1 << 16, PAGE_BYTES = 4096 };

uint32_t decode_before(struct code_reader *code, uint64_t address, struct op ops[MOST_OPS_BEFORE])
{
    const uint64_t start = address - LOOK_BACK_BYTES;
    uint32_t count = 0;
    uint64_t at = start;
    while (at < address) {
        if (count == MOST_OPS_BEFORE)
            memmove(ops, ops + 1, --count * sizeof *ops);
        if (decode_op(code, at, &ops[count])) {
            const uint64_t size_bytes = ops[count].size_bytes;
            count += at >= start + UNSURE_BYTES;
            at += size_bytes;
        } else {
            count = 0;
            at++;
        }
    }
    return at == address ? count : 0;
}

static const struct op *find_jump_to(const struct op *ops, uint32_t count, uint64_t address)
{
    for (const struct op *op = ops + count; op-- > ops;)
        if ((op->kind == OP_BRANCH || op->kind == OP_JUMP) &&
            op->operands[0].kind == OPERAND_IMMEDIATE && (uint64_t)op->operands[0].value == address)
            return op;
    return NULL;
}

static bool is_same_memory(const struct operand *a, const struct operand *b)
{
    return a->base == b->base && a->index == b->index && a->scale == b->scale &&
           a->value == b->value;
}

/* Marks a load as a write if the same memory is stored to before the next branch. The load is what
 * stalls, and the store may come long after, as in a generator of random numbers. */
static void find_update(struct op *load, const struct op *end)
{
    struct operand *const memory = (struct operand *)op_memory(load);
    if (memory == NULL)
        return;
    const uint32_t address_registers = 1U << memory->base | 1U << memory->index;
    for (const struct op *op = load; op < end && op->kind < OP_BRANCH; op++) {
        const struct operand *const other = op_memory(op);
        memory->is_written |= other != NULL && other->is_written && is_same_memory(memory, other);
        if ((op->writes & address_registers) != 0)
            return;
    }
}

void window_read(struct window *window, struct code_reader *code, uint64_t address)
{
    struct op ops[MOST_OPS_BEFORE + LOOK_AHEAD_OPS];
    const uint32_t sampled = decode_before(code, address, ops);
    uint32_t count = sampled;
    for (uint64_t at = address;
         count < sampled + LOOK_AHEAD_OPS && decode_op(code, at, &ops[count]);)
        at += ops[count++].size_bytes;

    /* The head of a loop is mostly reached from its end. */
    const struct op *const jump = find_jump_to(ops, count, address);
    const bool is_head =
        jump != NULL && jump >= &ops[sampled] &&
        find_jump_to(&ops[sampled], (uint32_t)(jump - &ops[sampled]), address) == NULL;
    const uint32_t end = is_head ? (uint32_t)(jump - ops) + 1 : sampled;
    uint32_t first = end - is_head;
    while (first > 0 && end - first < WINDOW_BEFORE &&
           (ops[first - 1].kind < OP_JUMP ||
            (first == end && ops[first - 1].kind == OP_SYSTEM_CALL)) &&
           (first == end || find_jump_to(ops, count, ops[first].address) == NULL))
        first--;

    for (uint32_t i = first; i < sampled + REACH_AFTER && i < count; i++)
        find_update(&ops[i], ops + count);
    *window = (struct window){.may_have_jumped = jump != NULL && !is_head};
    for (uint32_t i = first; i < end; i++)
        window->ops[window->count++] = ops[i];
    window->sampled = window->count;
    for (uint32_t i = sampled; i < MIN(count, sampled + WINDOW_AFTER) && ops[i].kind < OP_BRANCH;
         i++)
        window->ops[window->count++] = ops[i];
}

/* A register holds a value, or is to be loaded from an address once that value is needed. */
struct replay {
    struct registers registers;
    uint8_t pending_bytes[REGISTER_COUNT];
    uint32_t tid;
    struct stack_memory *stack;
};

static uint64_t narrow(uint64_t value, uint32_t size_bytes)
{
    return size_bytes < sizeof value ? value & ((UINT64_C(1) << size_bytes * 8) - 1) : value;
}

/* perf's copy of the stack is as it was at the sample. Other memory is as it is now, which for the
 * pointers that lead to a hot variable is mostly the same. */
static bool load(struct replay *replay, uint64_t address, uint32_t size_bytes, uint64_t *value)
{
    const struct stack_memory *const stack = replay->stack;
    *value = 0;
    if (size_bytes > sizeof *value)
        return false;
    if (stack->size_bytes < size_bytes || address - stack->start > stack->size_bytes - size_bytes)
        return memory_read(replay->tid, address, value, size_bytes);
    memcpy(value, stack->bytes + (address - stack->start), size_bytes);
    return true;
}

static bool get_register(struct replay *replay, uint8_t number, uint64_t *value)
{
    if (!registers_have(&replay->registers, number))
        return false;
    uint64_t *const held = &replay->registers.value[number];
    const uint32_t size_bytes = replay->pending_bytes[number];
    replay->pending_bytes[number] = 0;
    if (size_bytes != 0 && !load(replay, *held, size_bytes, held))
        replay->registers.known &= ~(UINT64_C(1) << number);
    *value = *held;
    return registers_have(&replay->registers, number);
}

static bool get_address(struct replay *replay, const struct operand *memory, uint64_t *address)
{
    uint64_t base = 0, index = 0;
    const bool is_known =
        !memory->is_obscure &&
        (memory->base == NO_REGISTER || get_register(replay, memory->base, &base)) &&
        (memory->index == NO_REGISTER || get_register(replay, memory->index, &index));
    *address = base + index * memory->scale + (uint64_t)memory->value;
    return is_known;
}

static bool get_operand(struct replay *replay, const struct operand *operand, uint64_t *value)
{
    *value = (uint64_t)operand->value;
    if (operand->kind == OPERAND_MEMORY)
        return get_address(replay, operand, value) &&
               load(replay, *value, operand->size_bytes, value);
    /* A single byte may be the second of its register. */
    if (operand->kind != OPERAND_REGISTER)
        return operand->kind == OPERAND_IMMEDIATE;
    const bool is_known = operand->size_bytes > 1 && get_register(replay, operand->base, value);
    *value = narrow(*value, operand->size_bytes);
    return is_known;
}

static bool calculate(struct replay *replay, const struct op *op, uint64_t *result)
{
    const struct operand *const operands = op->operands;
    if (op->kind == OP_ADDRESS)
        return get_address(replay, &operands[1], result);
    uint64_t a = 0, b = 0;
    if (op->kind < OP_MOVE || op->kind > OP_OR || !get_operand(replay, &operands[1], &b))
        return false;
    if (op->kind >= OP_ADD &&
        !get_operand(replay, &operands[operands[2].kind != OPERAND_NONE ? 2 : 0], &a))
        return false;
    const uint64_t sign = UINT64_C(1) << (operands[1].size_bytes * 8U - 1) % 64;
    const uint64_t results[] = {
        [OP_MOVE] = b,         [OP_MOVE_SIGNED] = (b ^ sign) - sign,
        [OP_ADD] = a + b,      [OP_SUBTRACT] = a - b,
        [OP_MULTIPLY] = a * b, [OP_SHIFT_LEFT] = a << b % 64,
        [OP_AND] = a & b,      [OP_SHIFT_RIGHT] = a >> b % 64,
        [OP_OR] = a | b,
    };
    *result = results[op->kind];
    return true;
}

static void replay_op(struct replay *replay, const struct op *op)
{
    const struct operand *const to = &op->operands[0], *const from = &op->operands[1];
    const bool is_load = op->kind == OP_MOVE && from->kind == OPERAND_MEMORY;
    uint64_t value = 0;
    const bool is_known =
        to->kind == OPERAND_REGISTER && to->base != NO_REGISTER &&
        to->size_bytes >= sizeof(uint32_t) &&
        (is_load ? get_address(replay, from, &value) : calculate(replay, op, &value));
    replay->registers.known &= ~(uint64_t)op->writes;
    if (is_known) {
        registers_set(&replay->registers, to->base,
                      is_load ? value : narrow(value, to->size_bytes));
        replay->pending_bytes[to->base] = is_load ? from->size_bytes : 0;
    }
}

/* Before instruction `index`, a register that nothing has written since is as it was sampled. */
static void restore_unchanged(struct replay *replay, const struct window *window, uint32_t index,
                              const struct registers *sampled)
{
    uint32_t changed = 0;
    for (uint32_t i = index; i < window->sampled; i++)
        changed |= window->ops[i].writes;
    for (uint32_t number = 0; number < REGISTER_PC; number++) {
        if ((changed >> number & 1) == 0 && registers_have(sampled, number)) {
            registers_set(&replay->registers, number, sampled->value[number]);
            replay->pending_bytes[number] = 0;
        }
    }
}

static struct access access_of(struct replay *replay, const struct op *op, uint64_t sp)
{
    const struct operand *const memory = op_memory(op);
    uint64_t address = 0;
    /* A thread's own array may be one that it shares, but its scalars seldom are. */
    if (memory == NULL || op->kind >= OP_JUMP || !get_address(replay, memory, &address) ||
        address < PAGE_BYTES ||
        (operand_is_local(memory) && memory->index == NO_REGISTER && !op->is_atomic &&
         address - sp + PAGE_BYTES < LARGEST_FRAME_BYTES))
        return (struct access){0};
    return (struct access){.address = address,
                           .op_address = op->address,
                           .size_bytes = memory->size_bytes,
                           .kind = op->is_atomic        ? EMBER_MEMORY_ATOMIC
                                   : memory->is_written ? EMBER_MEMORY_WRITE
                                                        : EMBER_MEMORY_READ};
}

/* A load that is followed by a store is the first half of an update. */
static struct access whole_access(const struct access *all, uint32_t count, uint32_t index)
{
    struct access access = all[index];
    for (uint32_t i = 0; i < count; i++)
        if (all[i].address == access.address && !all[i].is_doubtful)
            access.kind = MAX(access.kind, all[i].kind);
    return access;
}

uint32_t window_accesses(const struct window *window, const struct registers *registers,
                         uint32_t tid, struct stack_memory *stack,
                         struct access accesses[MOST_ACCESSES])
{
    struct replay replay = {.tid = tid, .stack = stack};
    struct access all[G_N_ELEMENTS(window->ops)];
    for (uint32_t i = 0; i < window->count; i++) {
        const struct op *const op = &window->ops[i];
        if (i <= window->sampled)
            restore_unchanged(&replay, window, i, registers);
        all[i] = access_of(&replay, op, registers->value[REGISTER_SP]);
        if (window->may_have_jumped && i < window->sampled) {
            all[i].is_doubtful = true;
            if (i + 1 < window->sampled || (op->kind != OP_ADD && op->kind != OP_SUBTRACT))
                all[i].kind = EMBER_MEMORY_NONE;
        }
        replay_op(&replay, op);
    }

    uint32_t count = 0;
    for (uint32_t step = 0; step < REACH_BEFORE + REACH_AFTER; step++) {
        const uint32_t index = step < REACH_BEFORE ? window->sampled - 1 - step
                                                   : window->sampled + step - REACH_BEFORE;
        if (index < window->count && all[index].kind != EMBER_MEMORY_NONE && count < MOST_ACCESSES)
            accesses[count++] = whole_access(all, window->count, index);
    }
    /* A store does not hold up the next instruction. It waits in a queue, and once that is full any
     * later store stalls. So one that is further off counts, if there is nothing nearer. */
    for (uint32_t index = 0; index < window->count && count == 0; index++)
        if (all[index].kind >= EMBER_MEMORY_WRITE && !all[index].is_doubtful)
            accesses[count++] = whole_access(all, window->count, index);
    return count;
}
