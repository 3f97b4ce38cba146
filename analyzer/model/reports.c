/* The handlers of the events that leave a thread's state as it is: edges, measurements and notes.
 */
#include "model/interpreter.h"

/* An ordinal is a number plus one, so that 0 can mean that it is absent. */
static int64_t from_ordinal(ember_value value)
{
    return (int64_t)MIN(value.u, INT64_MAX) - 1;
}

void on_task_sync(struct thread_state *thread, struct change *change)
{
    change->sync_with = FIELD(TASK_SYNC_WITH).u;
    change->activity = wait_ended_by(thread, change);
}

void on_await(struct thread_state *thread, struct change *change)
{
    change->message = (struct message){.key = FIELD(AWAIT_KEY).u,
                                       .scope = message_scope(thread->process, FIELD(AWAIT_REACH))};
    change->activity = wait_ended_by(thread, change);

    /* A lock that was recorded as a condition has an edge from its holder. That order was chance.
     */
    const struct activity *wait = change->activity;
    struct interpreter *interpreter = thread->interpreter;
    if (wait != NULL && wait->variety == EMBER_REASON_LOCK &&
        wait_reason_behind_condition(&interpreter->wait_reasons, interpreter->metadata->trace,
                                     wait->stack) == EMBER_REASON_LOCK)
        change->kind = CHANGE_OTHER;
}

void on_lock_holder(struct thread_state *thread, struct change *change)
{
    change->holder.thread_id = FIELD(LOCK_HOLDER_THREAD).u;
    change->holder.site = (uint32_t)FIELD(LOCK_HOLDER_SITE).u;
    change->activity = wait_ended_by(thread, change);
}

void on_post(struct thread_state *thread, struct change *change)
{
    change->message = (struct message){FIELD(POST_KEY).u, FIELD(POST_BYTES).u,
                                       message_scope(thread->process, FIELD(POST_REACH)),
                                       (uint32_t)FIELD(POST_SITE).u};
}

void on_task_depend(struct thread_state *thread G_GNUC_UNUSED, struct change *change)
{
    change->depend.before = FIELD(TASK_DEPEND_BEFORE).u;
    change->depend.after = FIELD(TASK_DEPEND_AFTER).u;
    change->depend.bytes = FIELD(TASK_DEPEND_BYTES).u;
}

void on_task_access(struct thread_state *thread G_GNUC_UNUSED, struct change *change)
{
    change->access.task = FIELD(TASK_ACCESS_TASK).u;
    change->access.address = FIELD(TASK_ACCESS_ADDRESS).u;
    change->access.mode = FIELD(TASK_ACCESS_MODE).u;
}

void on_loop_chunk(struct thread_state *thread G_GNUC_UNUSED, struct change *change)
{
    change->first_iteration = FIELD(LOOP_CHUNK_FIRST).u;
}

void on_thread_name(struct thread_state *thread G_GNUC_UNUSED, struct change *change)
{
    change->note = (struct note){FIELD(THREAD_NAME_NAME).text, false};
}

void on_mark(struct thread_state *thread G_GNUC_UNUSED, struct change *change)
{
    change->note = (struct note){FIELD(MARK_TEXT).text, FIELD(MARK_MESSAGE).u != 0};
}

void on_counter(struct thread_state *thread G_GNUC_UNUSED, struct change *change)
{
    change->level = (struct level){FIELD(COUNTER_VALUE).i, (uint32_t)FIELD(COUNTER_SITE).u};
}

void on_phase(struct thread_state *thread G_GNUC_UNUSED, struct change *change)
{
    change->phase = FIELD(PHASE_PHASE).u;
}

void on_cpu_totals(struct thread_state *thread G_GNUC_UNUSED, struct change *change)
{
    change->cpu_totals = (struct cpu_totals){
        .cpu_ns = add_capped(0, FIELD(CPU_TOTALS_CPU_NS).u),
        .voluntary_switches = from_ordinal(FIELD(CPU_TOTALS_VOLUNTARY)),
        .involuntary_switches = from_ordinal(FIELD(CPU_TOTALS_INVOLUNTARY)),
    };
}

void on_thread_usage(struct thread_state *thread G_GNUC_UNUSED, struct change *change)
{
    change->usage = (struct usage){
        .user_ns = add_capped(0, FIELD(THREAD_USAGE_USER_NS).u),
        .system_ns = add_capped(0, FIELD(THREAD_USAGE_SYSTEM_NS).u),
        .page_faults = add_capped(add_capped(0, FIELD(THREAD_USAGE_MINOR_FAULTS).u),
                                  FIELD(THREAD_USAGE_MAJOR_FAULTS).u),
    };
}

static uint64_t bytes_of_line(uint64_t offset, uint64_t size_bytes)
{
    return offset < 64 && size_bytes > 0 ? UINT64_MAX >> (64 - MIN(size_bytes, 64)) << offset : 0;
}

void on_sample(struct thread_state *thread G_GNUC_UNUSED, struct change *change)
{
    change->sample = (struct sample){
        .duration_ns = add_capped(0, FIELD(SAMPLE_DURATION_NS).u),
        .state = FIELD(SAMPLE_STATE).u,
        .object = FIELD(SAMPLE_OBJECT).u,
        .faults = FIELD(SAMPLE_FAULTS).u,
        .call = FIELD(SAMPLE_CALL).text,
        .stack = (uint32_t)FIELD(SAMPLE_STACK).u,
        .spin = (uint8_t)MIN(FIELD(SAMPLE_SPIN).u, UINT8_MAX),
        .access = (uint8_t)MIN(FIELD(SAMPLE_ACCESS).u, UINT8_MAX),
        .is_refault = FIELD(SAMPLE_REFAULT).u != 0,
        .cache_line = (uint32_t)FIELD(SAMPLE_CACHE_LINE).u,
        .transfer_bytes = FIELD(SAMPLE_STATE).u == EMBER_SAMPLE_SYSTEM
                              ? (uint16_t)MIN(FIELD(SAMPLE_SIZE).u, UINT16_MAX)
                              : 0,
        .bytes = bytes_of_line(FIELD(SAMPLE_OFFSET).u, FIELD(SAMPLE_SIZE).u),
        .variable = FIELD(SAMPLE_VARIABLE).text,
    };
}

void on_wait_peer(struct thread_state *thread G_GNUC_UNUSED, struct change *change)
{
    change->peer_is_recorded = FIELD(WAIT_PEER_PEER).u == EMBER_PEER_RECORDED;
}

static void totals_changed(struct thread_state *thread)
{
    if (thread->now_ns < thread->interpreter->range.from_ns)
        thread->totals_before = thread->totals;
}

void on_spark_totals(struct thread_state *thread, struct change *change)
{
    thread->totals.sparks = (struct spark_totals){
        .count = {[FATE_CONVERTED] = FIELD(SPARK_TOTALS_CONVERTED).u,
                  [FATE_OVERFLOWED] = FIELD(SPARK_TOTALS_OVERFLOWED).u,
                  [FATE_DUD] = FIELD(SPARK_TOTALS_DUD).u,
                  [FATE_GCD] = FIELD(SPARK_TOTALS_GCD).u,
                  [FATE_FIZZLED] = FIELD(SPARK_TOTALS_FIZZLED).u,
                  [SPARKS_POOLED] = FIELD(SPARK_TOTALS_POOLED).u},
        .pool_size = FIELD(SPARK_TOTALS_REMAINING).u,
    };
    totals_changed(thread);
}

/* Steps keep the totals up to date between the runtime's own reports of them. */
void on_spark_step(struct thread_state *thread, struct change *change)
{
    const uint32_t counter = spark_step_counter(change->event);
    change->step = FIELD(SPARK_STEP_STEP).u;
    if (counter == FATE_CONVERTED)
        change->kind = CHANGE_SPARK_START;
    if (counter < SPARK_COUNTERS)
        thread->totals.sparks.count[counter]++;
    totals_changed(thread);
}

void on_gc_request(struct thread_state *thread G_GNUC_UNUSED, struct change *change)
{
    change->parallel = FIELD(GC_REQUEST_PARALLEL).u != 0;
}

void on_gc_stats(struct thread_state *thread G_GNUC_UNUSED, struct change *change)
{
    change->gc_stats = (struct gc_stats){
        .generation = FIELD(GC_STATS_GENERATION).u,
        .threads = FIELD(GC_STATS_THREADS).u,
        .copied_bytes = FIELD(GC_STATS_COPIED).u,
        .slop_bytes = FIELD(GC_STATS_SLOP).u,
        .parallel_bytes = FIELD(GC_STATS_PARALLEL_COPIED).u,
        .busiest_bytes = FIELD(GC_STATS_MAX_COPIED).u,
        .balanced_bytes = from_ordinal(FIELD(GC_STATS_BALANCED)),
    };
}

void on_heap_info(struct thread_state *thread G_GNUC_UNUSED, struct change *change)
{
    change->generations = FIELD(HEAP_INFO_GENERATIONS).u;
}

void on_heap_allocated(struct thread_state *thread, struct change *change)
{
    thread->totals.allocated_bytes =
        MAX(thread->totals.allocated_bytes, FIELD(HEAP_ALLOCATED_BYTES).u);
    totals_changed(thread);
}

void on_heap_level(struct thread_state *thread G_GNUC_UNUSED, struct change *change)
{
    change->level = (struct level){.value = add_capped(0, change->event->field[0].u)};
}
