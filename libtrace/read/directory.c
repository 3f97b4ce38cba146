/* The lists of processes, threads and chunks that a caller sees. */
#include "read/trace.h"

static int by_requested_id(const void *left, const void *right)
{
    const struct ember_process *a = left, *b = right;
    return a->facts.process != b->facts.process ? EMBER_ORDER(a->facts.process, b->facts.process)
                                                : EMBER_ORDER(a->position, b->position);
}

/* Processes that keep their ids come first, by id. The others follow, by their start. */
static int by_id_or_start(const void *left, const void *right)
{
    const struct ember_process *a = left, *b = right;
    if (a->keeps_id != b->keeps_id)
        return a->keeps_id ? -1 : 1;
    if (a->keeps_id)
        return EMBER_ORDER(a->info.id, b->info.id);
    return a->info.begin_ns != b->info.begin_ns ? EMBER_ORDER(a->info.begin_ns, b->info.begin_ns)
                                                : EMBER_ORDER(a->position, b->position);
}

/* A converted process keeps its id unless an earlier one has it. The rest take the free ones. */
static void number_processes(struct ember_process *processes, size_t count)
{
    ember_sort(processes, count, sizeof *processes, by_requested_id);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t requested = processes[i].facts.process;
        processes[i].info.id = requested == EMBER_PROCESS_ZERO ? 0 : requested;
        processes[i].keeps_id =
            requested != 0 && (i == 0 || requested != processes[i - 1].facts.process);
        kept += processes[i].keeps_id;
    }
    ember_sort(processes, count, sizeof *processes, by_id_or_start);
    uint32_t id = 1;
    for (size_t i = kept, taken = 0; i < count; i++) {
        for (; taken < kept && processes[taken].info.id <= id; taken++)
            id += processes[taken].info.id == id;
        processes[i].info.id = id++;
        processes[i].keeps_id = true;
    }
    ember_sort(processes, count, sizeof *processes, by_id_or_start);
}

/* A stream that ends before its first chunk tells of no process. */
static void drop_empty_processes(ember_trace *trace)
{
    size_t kept = 0;
    for (size_t i = 0; i < trace->processes.count; i++) {
        struct ember_process *process = &trace->processes.items[i];
        if (process->blocks[0]->header.kind == EMBER_BLOCK_CHUNK)
            trace->processes.items[kept++] = *process;
        else
            ember_process_finish(process);
    }
    trace->processes.count = kept;
}

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static bool add_chunk(ember_trace *trace, ember_thread_info *thread, struct ember_chunk_entry chunk)
{
    chunk.info.thread = (uint32_t)trace->threads.count;
    chunk.info.begin_ns = later(chunk.info.begin_ns, thread->end_ns);
    chunk.info.end_ns = later(chunk.info.end_ns, chunk.info.begin_ns);
    thread->end_ns = chunk.info.end_ns;
    thread->types |= chunk.info.types;
    ember_type_set_union(&thread->type_set, &chunk.info.type_set);
    thread->chunk_count++;
    trace->info.event_count += chunk.info.event_count;
    return trace->chunks.count < UINT32_MAX && ember_array_add(&trace->chunks, chunk);
}

/* Adds the thread whose chunks start at *next, and moves past them. */
static bool add_thread(ember_trace *trace, uint32_t process_index, size_t *next)
{
    struct ember_process *process = &trace->processes.items[process_index];
    const struct ember_header *first = &process->blocks[*next]->header;
    ember_thread_info thread = {
        .id = first->thread,
        .process = process_index,
        .first_chunk = (uint32_t)trace->chunks.count,
    };
    thread.begin_ns = thread.end_ns = ember_clock_convert(&process->clock, first->min_ns);

    /* A flight recording starts in the middle of a thread, so events before the first chunk
     * count as lost only if the stream has blocks missing. */
    uint64_t expected = process->has_holes ? 0 : first->first_event;
    for (; *next < process->block_count; ++*next) {
        struct ember_found_block *block = process->blocks[*next];
        const struct ember_header *header = &block->header;
        if (header->kind != EMBER_BLOCK_CHUNK || header->thread != thread.id)
            break;
        if (header->first_event == 0 && header != first)
            break; /* a new thread has taken the number */
        const ember_chunk_info info = {
            .begin_ns = ember_clock_convert(&process->clock, header->min_ns),
            .end_ns = ember_clock_convert(&process->clock, header->max_ns),
            .types = header->types,
            .type_set = header->type_set,
            .min_spawned = header->min_spawned,
            .max_spawned = header->max_spawned,
            .event_count = header->event_count,
            .partial_context = (header->flags & EMBER_BLOCK_PARTIAL_CONTEXT) != 0,
        };
        const struct ember_chunk_entry gap = {
            .info = {.end_ns = info.begin_ns,
                     .types = EMBER_BIT(LOSS_BEGIN) | EMBER_BIT(LOSS_END),
                     .type_set = EMBER_TYPES(EMBER_EV_LOSS_BEGIN, EMBER_EV_LOSS_END)},
            .lost_count = header->first_event - expected,
        };
        if ((header->first_event > expected && !add_chunk(trace, &thread, gap)) ||
            !add_chunk(trace, &thread, (struct ember_chunk_entry){info, block, 0}))
            return false;
        expected = header->first_event + header->event_count;
    }
    process->info.end_ns = later(process->info.end_ns, thread.end_ns);
    process->info.types |= thread.types;
    ember_type_set_union(&process->info.type_set, &thread.type_set);
    process->info.thread_count++;
    return ember_array_add(&trace->threads, thread);
}

bool ember_build_directory(ember_trace *trace, ember_error *error)
{
    drop_empty_processes(trace);
    number_processes(trace->processes.items, trace->processes.count);

    ember_trace_info *info = &trace->info;
    bool any_converted = false;
    for (uint32_t index = 0; index < trace->processes.count; index++) {
        struct ember_process *process = &trace->processes.items[index];
        const uint64_t events_before = info->event_count;
        process->info.first_thread = (uint32_t)trace->threads.count;
        process->info.repaired = process->facts.repaired;
        for (size_t next = 0; next < process->block_count &&
                              process->blocks[next]->header.kind == EMBER_BLOCK_CHUNK;) {
            if (!add_thread(trace, index, &next))
                return ember_fail_memory(error);
        }
        if (index == 0 || process->info.begin_ns < info->begin_ns)
            info->begin_ns = process->info.begin_ns;
        info->end_ns = later(info->end_ns, process->info.end_ns);
        info->types |= process->info.types;
        ember_type_set_union(&info->type_set, &process->info.type_set);
        info->source_event_count += process->facts.source_event_count != 0
                                        ? process->facts.source_event_count
                                        : info->event_count - events_before;
        any_converted |= process->facts.source_event_count != 0;
    }
    if (!any_converted)
        info->source_event_count = 0;
    info->process_count = (uint32_t)trace->processes.count;
    info->thread_count = (uint32_t)trace->threads.count;
    info->chunk_count = (uint32_t)trace->chunks.count;
    return true;
}
