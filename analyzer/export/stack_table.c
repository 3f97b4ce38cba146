#include "export/stack_table.h"

/* What a frame is known by. */
enum { BY_NUMBER, BY_SITE, BY_UNWIND };

void stack_table_init(struct stack_table *table, const ember_trace *trace)
{
    *table = (struct stack_table){.trace = trace};
    task_map_init(&table->stack_numbers, sizeof(uint32_t));
    task_map_init(&table->frame_numbers, sizeof(uint32_t));
}

void stack_table_finish(struct stack_table *table)
{
    task_map_finish(&table->stack_numbers);
    task_map_finish(&table->frame_numbers);
    free(table->frames.items);
    free(table->path.items);
}

uint32_t stack_table_number(struct stack_table *table, uint32_t stack, bool *is_new)
{
    /* All stacks without frames look the same. */
    const bool is_empty = ember_trace_stack(table->trace, stack)->depth == 0;
    uint32_t *number = task_map_get(&table->stack_numbers, 0, is_empty ? 0 : stack);
    *is_new = *number == 0;
    if (*is_new)
        *number = (uint32_t)table->stack_numbers.count;
    return *number;
}

static void add_frame(struct stack_table *table, uint32_t known_by, uint32_t key,
                      ember_frame_info frame)
{
    uint32_t *number = task_map_get(&table->frame_numbers, known_by, key);
    if (*number == 0) {
        frame.name = callgraph_function_name(frame.name);
        *array_push(&table->frames) = frame;
        *number = (uint32_t)table->frames.count;
    }
    *array_push(&table->path) = *number;
}

void stack_table_trace(struct stack_table *table, const struct weighted_stack *stack)
{
    const ember_stack_info *at = ember_trace_stack(table->trace, stack->stack);
    table->path.count = 0;
    if (at->depth == 0) {
        add_frame(table, BY_SITE, stack->site, weighted_stack_frame(table->trace, stack));
        return;
    }
    for (; at->depth > 0; at = ember_trace_stack(table->trace, at->caller))
        add_frame(table, BY_NUMBER, at->frame->number, *at->frame);
    if (at->unwind != EMBER_UNWIND_WHOLE)
        add_frame(table, BY_UNWIND, at->unwind, callgraph_unwind_mark(at->unwind));
}
