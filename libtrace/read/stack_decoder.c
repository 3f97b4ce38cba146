/* Reads each run's blocks of stacks into the trace's one table, and notes the number that every
 * stored entry got there. An entry is lost only if no sound block holds it. */
#include "read/batch.h"
#include "read/stacks.h"

struct decoder {
    ember_trace *trace;
    struct ember_stack_numbers *numbers;
    struct ember_source body;
    uint32_t number; /* of the entry that is being read */
};

static int by_stored_number(const void *key, const void *item)
{
    return EMBER_ORDER(*(const uint64_t *)key, ((const struct ember_stack_number *)item)->stored);
}

/* NULL if the entry is lost. */
static struct ember_stack_number *find_number(const struct ember_stack_numbers *numbers,
                                              uint64_t stored)
{
    if (numbers == NULL || numbers->list.count == 0)
        return NULL;
    const uint64_t place = stored - EMBER_FIRST_ENTRY; /* if no entry before it is lost */
    return place < numbers->list.count && numbers->list.items[place].stored == stored
               ? &numbers->list.items[place]
               : bsearch(&stored, numbers->list.items, numbers->list.count,
                         sizeof numbers->list.items[0], by_stored_number);
}

/* The trace's number for a stored entry, or 0 if the entry is lost or of another kind. */
static uint32_t find_entry(const struct ember_stack_numbers *numbers, uint64_t stored,
                           enum ember_entry_kind kind)
{
    const struct ember_stack_number *const found = find_number(numbers, stored);
    return found != NULL && found->kind == kind ? found->in_trace : 0;
}

uint32_t ember_find_stack(const struct ember_stack_numbers *numbers, uint64_t stored)
{
    if (stored < EMBER_FIRST_ENTRY)
        return (uint32_t)stored;
    const struct ember_stack_number *const found = find_number(numbers, stored);
    return found != NULL && (found->kind == EMBER_ENTRY_STACK || found->kind == EMBER_ENTRY_ALIAS)
               ? found->in_trace
               : EMBER_UNWIND_BROKEN;
}

static uint32_t get_reference(struct decoder *decoder)
{
    const uint32_t code = ember_get_up_to(&decoder->body, UINT32_MAX);
    const uint32_t stored =
        code < EMBER_NEAR_ENTRIES ? decoder->number - 1 - code : code - EMBER_NEAR_ENTRIES;
    decoder->body.bad |= stored >= decoder->number;
    return stored;
}

/* Returns false if the text is lost. */
static bool get_text(struct decoder *decoder, uint32_t *number)
{
    const uint32_t stored = get_reference(decoder);
    *number = find_entry(decoder->numbers, stored, EMBER_ENTRY_TEXT);
    return stored == 0 || *number != 0;
}

/* Reads an entry, with its references changed to the trace's numbers. A stack whose callers are
 * lost is broken there. Returns false if the entry is of no use, as anything else that it needs is
 * lost. */
static bool get_entry(struct decoder *decoder, struct ember_table_entry *entry)
{
    struct ember_source *const body = &decoder->body;
    entry->kind = ember_get_up_to(body, EMBER_ENTRY_ALIAS);
    if (entry->kind == EMBER_ENTRY_TEXT) {
        entry->text = ember_get_string(body, EMBER_MAX_NAME_BYTES);
        return entry->text[0] != '\0';
    }
    if (entry->kind == EMBER_ENTRY_STACK) {
        entry->stack.caller = ember_find_stack(decoder->numbers, get_reference(decoder));
        entry->stack.frame =
            find_entry(decoder->numbers, get_reference(decoder), EMBER_ENTRY_FRAME);
        return entry->stack.frame != 0;
    }
    if (entry->kind == EMBER_ENTRY_ALIAS) {
        entry->alias.stack =
            find_entry(decoder->numbers, get_reference(decoder), EMBER_ENTRY_STACK);
        entry->alias.replaced = get_reference(decoder);
        return entry->alias.stack != 0;
    }
    bool has_texts = get_text(decoder, &entry->frame.name);
    has_texts &= get_text(decoder, &entry->frame.file);
    has_texts &= get_text(decoder, &entry->frame.module);
    entry->frame.flags =
        ember_get_up_to(body, UINT32_MAX) & (EMBER_FRAME_INLINED | EMBER_FRAME_SYSTEM);
    entry->frame.line = ember_get_up_to(body, UINT32_MAX);
    return has_texts;
}

static bool is_known(const struct ember_stack_numbers *numbers, uint32_t stored)
{
    return numbers->list.count > 0 && stored <= numbers->list.items[numbers->list.count - 1].stored;
}

/* Returns the trace's number for the entry, or 0 if there is no room. An alias is only a number. */
static uint32_t add_entry(struct decoder *decoder, const struct ember_table_entry *entry)
{
    if (entry->kind != EMBER_ENTRY_ALIAS)
        return ember_stacks_add_entry(decoder->trace->stacks, entry);
    struct ember_stack_number *const replaced =
        find_number(decoder->numbers, entry->alias.replaced);
    if (replaced != NULL && replaced->kind == EMBER_ENTRY_ALIAS)
        replaced->in_trace = entry->alias.stack;
    return entry->alias.stack;
}

static enum ember_read_result get_entries(struct decoder *decoder, ember_error *error)
{
    for (; decoder->body.at < decoder->body.end; decoder->number++) {
        struct ember_table_entry entry;
        const bool is_usable = get_entry(decoder, &entry);
        if (decoder->body.bad || decoder->number == UINT32_MAX)
            return EMBER_DAMAGED;
        if (!is_usable || is_known(decoder->numbers, decoder->number))
            continue;
        const struct ember_stack_number number = {decoder->number, add_entry(decoder, &entry),
                                                  entry.kind};
        if (number.in_trace == 0 || decoder->numbers->list.count == EMBER_READ_STACK_LIMIT) {
            (void)ember_fail(error,
                             "the call stacks are over the limit of %d entries, or of memory",
                             EMBER_READ_STACK_LIMIT);
            return EMBER_FAILED;
        }
        if (!ember_array_add(&decoder->numbers->list, number)) {
            (void)ember_fail_memory(error);
            return EMBER_FAILED;
        }
    }
    return EMBER_SOUND;
}

static bool read_block(ember_trace *trace, struct ember_stack_numbers *numbers,
                       const struct ember_found_block *block, ember_batch *scratch,
                       ember_error *error)
{
    const uint64_t first = block->header.first_event;
    struct decoder decoder = {.trace = trace, .numbers = numbers, .number = (uint32_t)first};
    enum ember_read_result result =
        first >= EMBER_FIRST_ENTRY && first < UINT32_MAX
            ? ember_load_block(trace, block, scratch, &decoder.body, error)
            : EMBER_DAMAGED;
    if (result == EMBER_SOUND)
        result = get_entries(&decoder, error);
    if (result == EMBER_DAMAGED)
        return ember_trace_note(trace, EMBER_PROBLEM_DAMAGED, block->file, block->offset_bytes,
                                "a block of call stacks is damaged") ||
               ember_fail_memory(error);
    return result == EMBER_SOUND;
}

static int by_first_entry(const void *left, const void *right)
{
    const struct ember_found_block *const a = *(const struct ember_found_block *const *)left;
    const struct ember_found_block *const b = *(const struct ember_found_block *const *)right;
    return a->header.first_event != b->header.first_event
               ? EMBER_ORDER(a->header.first_event, b->header.first_event)
               : EMBER_ORDER(a, b);
}

/* In the order of their first entries, every block comes after all that it can refer to. */
static bool read_run(ember_trace *trace, struct ember_process *first, struct ember_process *end,
                     ember_batch *scratch, ember_error *error)
{
    EMBER_ARRAY(const struct ember_found_block *) blocks = {0};
    bool ok = true;
    for (const struct ember_process *process = first; process < end; process++)
        for (size_t i = 0; i < process->block_count && ok; i++)
            if (process->blocks[i]->header.kind == EMBER_BLOCK_STACKS)
                ok = ember_array_add(&blocks, process->blocks[i]);
    if (ok && blocks.count == 0)
        return true;

    struct ember_stack_numbers *const numbers = ok ? calloc(1, sizeof *numbers) : NULL;
    ok = numbers != NULL || ember_fail_memory(error);
    if (ok) {
        numbers->next = trace->stack_numbers;
        trace->stack_numbers = numbers;
        qsort((void *)blocks.items, blocks.count, sizeof blocks.items[0], by_first_entry);
    }
    for (size_t i = 0; i < blocks.count && ok; i++)
        ok = read_block(trace, numbers, blocks.items[i], scratch, error);
    for (struct ember_process *process = first; process < end; process++)
        process->stack_numbers = numbers;
    free((void *)blocks.items);
    return ok;
}

bool ember_read_stacks(ember_trace *trace, ember_batch *scratch, ember_error *error)
{
    struct ember_process *const processes = trace->processes.items;
    for (size_t first = 0, end = 0; first < trace->processes.count; first = end) {
        while (end < trace->processes.count &&
               memcmp(&processes[first].blocks[0]->header.stream,
                      &processes[end].blocks[0]->header.stream, EMBER_RUN_BYTES) == 0)
            end++;
        if (!read_run(trace, &processes[first], &processes[end], scratch, error))
            return false;
    }
    trace->info.stack_limit = ember_stacks_end(trace->stacks);
    return true;
}
