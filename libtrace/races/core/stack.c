#include "races/core/stack.h"

#include "races/core/chain.h"

uint32_t stack_mark(struct call_stack *stack, uint32_t origin)
{
    stack->hash = links[origin].key;
    *stack_frame(stack, stack->top + 1) = (struct frame){.hash = stack->hash, .caller = origin};
    return ++stack->top;
}

void stack_unmark(struct call_stack *stack, uint32_t depth, uint32_t returns)
{
    const uint32_t above = stack->top - depth;
    stack->top = depth - 1 - returns;
    stack->hash = stack_frame(stack, stack->top)->hash;
    for (uint32_t i = 1; i <= above && above <= returns + 1; i++)
        stack_push(stack, *stack_frame(stack, depth + i));
}

/* The chain of the calls that led to the function at `depth`. */
static uint32_t callers_of(struct call_stack *stack, uint32_t depth, uint32_t most)
{
    const struct frame *frame = stack_frame(stack, depth);
    for (uint32_t i = 0;
         i < STACK_DEPTH && frame->code != 0 && frame->code == stack_frame(stack, depth - 1)->code;
         i++)
        frame = stack_frame(stack, --depth);
    if (frame->code == 0)
        return (uint32_t)frame->caller;
    const uint64_t key = mix(frame->hash);
    const uint32_t known = chain_find(key);
    if (known != 0 || most == 0)
        return known;
    return chain_add(key, callers_of(stack, depth - 1, most - 1), frame->caller);
}

uint32_t stack_chain(struct call_stack *stack, uintptr_t code)
{
    const uint64_t key = mix(~stack->hash + code);
    const uint32_t known = chain_find(key);
    if (LIKELY(known != 0))
        return known;
    if (chain_is_crowded())
        return chain_push(0, code);
    return chain_add(key, callers_of(stack, stack->top, 4 * RACE_LOG_FRAMES), code);
}

uint32_t origin_create(enum strand_kind kind, uint32_t site, uint32_t spawn)
{
    return chain_push(spawn, ORIGIN_BIT | (uint64_t)kind << 32 | site);
}

uint32_t stack_short_chain(struct call_stack *stack, uintptr_t code)
{
    enum { CALLS = 3 };
    uintptr_t callers[CALLS];
    uint32_t count = 0, chain = 0;
    for (; count < CALLS; count++) {
        const struct frame *const frame = stack_frame(stack, stack->top - count);
        if (frame->code == 0 || frame->code == stack_frame(stack, stack->top - count - 1)->code)
            break;
        callers[count] = frame->caller;
    }
    while (count > 0)
        chain = chain_push(chain, callers[--count]);
    return chain_push(chain, code);
}
