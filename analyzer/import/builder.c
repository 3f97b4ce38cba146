#include "import/builder.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "read/sites.h"
#include "read/stacks.h"
#include "read/trace.h"

enum {
    /* Past this, every thread's waiting events are written, however few they are. */
    HELD_BUDGET_BYTES = 24 << 20,
    /* The budget grows by this much for each thread, so that a trace of very many threads does
     * not get a chunk for every event. */
    HELD_THREAD_BYTES = 96,
    /* Fewer events than this do not earn back the headers of the two chunks that they add. */
    OWN_CHUNK_EVENTS = 2048,
    MAX_PROBLEMS = 1000,
};

/* One thread's events that are not yet written. The encoder's cursor is too large to keep for
 * each of very many threads. So each thread keeps its context as a list of events, and loads that
 * into the builder's one cursor when it writes. */
struct builder_thread {
    uint64_t key; /* first, for the hash table */
    struct builder *builder;
    struct ember_stream *stream;
    uint32_t id;
    uint64_t written_count;
    bool partial, ended;
    bool listed; /* in builder->holding */

    /* First the context, then the events that wait. Their fields are set when they are written. */
    ember_event *events;
    ember_value *values;
    uint32_t context_count, event_count, event_capacity, value_count, value_capacity;
    GStringChunk *texts;
    size_t held_bytes;
};

struct builder {
    int fd;
    struct ember_encoder *encoder;
    struct ember_sites *sites;
    struct ember_stacks *stacks;
    uint64_t run; /* starts the id of every stream, so that all share the stacks */
    GHashTable *processes, *threads;
    GPtrArray *process_list, *holding;
    GArray *problems;
    size_t held_bytes;
    GError *error;
    uint8_t field_counts[EMBER_EV_LIMIT];
    uint32_t text_fields[EMBER_EV_LIMIT]; /* a bit for each */
    struct ember_thread_cursor cursor;
    ember_event context[EMBER_MAX_CONTEXT_EVENTS];
};

static void thread_destroy(void *data)
{
    struct builder_thread *thread = data;
    g_free(thread->events);
    g_free(thread->values);
    g_clear_pointer(&thread->texts, g_string_chunk_free);
    g_free(thread);
}

static void fill_randomly(struct builder *builder, void *bytes, size_t size_bytes)
{
    if (getrandom(bytes, size_bytes, 0) < 0 && builder->error == NULL)
        error_set(&builder->error, ERROR_FAILED, "getrandom: %s", g_strerror(errno));
}

struct builder *builder_create(int fd)
{
    struct builder *builder = g_new0(struct builder, 1);
    builder->fd = fd;
    builder->encoder = ember_encoder_create();
    builder->sites = ember_sites_create(EMBER_READ_SITE_LIMIT);
    builder->stacks = ember_stacks_create(EMBER_READ_STACK_LIMIT);
    if (builder->encoder == NULL || builder->sites == NULL || builder->stacks == NULL)
        error_set(&builder->error, ERROR_FAILED, "out of memory");
    fill_randomly(builder, &builder->run, sizeof builder->run);
    builder->processes = g_hash_table_new(NULL, NULL);
    builder->threads = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, thread_destroy);
    builder->process_list = g_ptr_array_new_with_free_func(g_free);
    builder->holding = g_ptr_array_new();
    builder->problems = g_array_new(FALSE, FALSE, sizeof(ember_problem));
    for (uint32_t type = 1; type < EMBER_EV_LIMIT; type++) {
        const ember_event_spec *spec = ember_event_describe(type);
        if (spec == NULL)
            continue;
        builder->field_counts[type] = (uint8_t)spec->field_count;
        for (uint32_t i = 0; i < spec->field_count; i++)
            builder->text_fields[type] |= (uint32_t)(spec->fields[i].kind == EMBER_KIND_TEXT) << i;
    }
    return builder;
}

void builder_destroy(struct builder *builder)
{
    if (builder == NULL)
        return;
    ember_encoder_destroy(builder->encoder);
    ember_sites_destroy(builder->sites);
    ember_stacks_destroy(builder->stacks);
    g_hash_table_unref(builder->processes);
    g_hash_table_unref(builder->threads);
    g_ptr_array_unref(builder->process_list);
    g_ptr_array_unref(builder->holding);
    g_array_unref(builder->problems);
    g_clear_error(&builder->error);
    g_free(builder);
}

uint32_t builder_site(struct builder *builder, const char *name, const char *file, uint32_t line)
{
    uint32_t number = 0;
    ember_error error;
    if (builder->error == NULL &&
        !ember_sites_add(builder->sites, &(ember_site_info){name, file, line}, &number, &error))
        error_set(&builder->error, ERROR_FAILED, "%s", error.message);
    else if (builder->error == NULL && ember_sites_is_overflow(builder->sites, number))
        error_set(&builder->error, ERROR_FAILED, "the sites are over the limit of %d, or of %d MB",
                  EMBER_READ_SITE_LIMIT, EMBER_READ_SITE_LIMIT / 1000000 * EMBER_BYTES_PER_SITE);
    return number;
}

uint32_t builder_stack(struct builder *builder, const ember_frame_info *frames, uint32_t count,
                       enum ember_unwind unwind)
{
    if (builder->error != NULL)
        return 0;
    const uint32_t number = ember_stacks_add(builder->stacks, frames, count, unwind);
    if (ember_stacks_overflowed(builder->stacks))
        error_set(&builder->error, ERROR_FAILED, "the call stacks are over the limit of %d entries",
                  EMBER_READ_STACK_LIMIT);
    return number;
}

static ember_site_info describe_site(void *sites, uint32_t number)
{
    return *ember_sites_get(sites, number);
}

static void write_block(struct builder *builder, struct ember_block block)
{
    if (block.bytes == NULL)
        error_set(&builder->error, ERROR_FAILED, "compression failed");
    for (size_t done = 0; done < block.size_bytes && builder->error == NULL;) {
        const ssize_t written =
            TEMP_FAILURE_RETRY(write(builder->fd, block.bytes + done, block.size_bytes - done));
        if (written < 0)
            error_set(&builder->error, ERROR_FAILED, "cannot write the converted trace: %s",
                      g_strerror(errno));
        done += (size_t)written;
    }
}

static struct ember_stream *find_process(struct builder *builder, uint32_t id)
{
    struct ember_stream *process = g_hash_table_lookup(builder->processes, GUINT_TO_POINTER(id));
    if (process != NULL)
        return process;
    process = g_new0(struct ember_stream, 1);
    *process = (struct ember_stream){
        .facts.process = id == 0 ? EMBER_PROCESS_ZERO : id,
        .site = describe_site,
        .user = builder->sites,
    };
    fill_randomly(builder, &process->id, sizeof process->id);
    memcpy(&process->id, &builder->run, EMBER_RUN_BYTES);
    g_hash_table_insert(builder->processes, GUINT_TO_POINTER(id), process);
    g_ptr_array_add(builder->process_list, process);
    return process;
}

struct ember_stream_facts *builder_facts(struct builder *builder, uint32_t process)
{
    return &find_process(builder, process)->facts;
}

struct builder_thread *builder_thread(struct builder *builder, uint32_t process, uint32_t thread)
{
    /* The product spreads a process's number over the low half, which is all that is hashed. */
    const uint64_t key = (uint64_t)process << 32 | (thread ^ process * UINT32_C(0x9e3779b1));
    struct builder_thread *found = g_hash_table_lookup(builder->threads, &key);
    if (found != NULL)
        return found;
    found = g_new0(struct builder_thread, 1);
    found->key = key;
    found->id = thread;
    found->builder = builder;
    found->stream = find_process(builder, process);
    g_hash_table_add(builder->threads, found);
    return found;
}

static void add_held_bytes(struct builder_thread *thread, size_t size_bytes)
{
    thread->held_bytes += size_bytes;
    thread->builder->held_bytes += size_bytes;
}

static void grow(struct builder_thread *thread, uint32_t field_count)
{
    if (thread->event_count == thread->event_capacity) {
        const uint32_t more = MAX(thread->event_capacity / 2, 2);
        thread->events = g_renew(ember_event, thread->events, thread->event_capacity += more);
        add_held_bytes(thread, more * sizeof(ember_event));
    }
    if (thread->value_count + field_count >= thread->value_capacity) {
        const uint32_t more = thread->value_capacity / 2 + field_count + 1;
        thread->values = g_renew(ember_value, thread->values, thread->value_capacity += more);
        add_held_bytes(thread, more * sizeof(ember_value));
    }
}

static inline void hold(struct builder_thread *thread, const ember_event *event)
{
    const uint32_t count = thread->builder->field_counts[event->type];
    if (thread->event_count == thread->event_capacity ||
        thread->value_count + count >= thread->value_capacity)
        grow(thread, count);
    thread->events[thread->event_count++] = *event;
    ember_value *values = thread->values + thread->value_count;
    thread->value_count += count;
    for (uint32_t i = 0; i < count; i++)
        values[i] = event->field[i];

    for (uint32_t left = thread->builder->text_fields[event->type]; left != 0; left &= left - 1) {
        ember_value *value = &values[__builtin_ctz(left)];
        const size_t length = strnlen(value->text, EMBER_MAX_TEXT_BYTES);
        if (thread->texts == NULL)
            thread->texts = g_string_chunk_new(256);
        value->text = g_string_chunk_insert_len(thread->texts, value->text, (gssize)length);
        add_held_bytes(thread, length + 1);
    }
}

/* Sets how much of the budget a thread holds. */
static void set_held_bytes(struct builder_thread *thread, size_t size_bytes)
{
    thread->builder->held_bytes -= thread->held_bytes;
    thread->held_bytes = 0;
    add_held_bytes(thread, size_bytes);
}

static void note_holding(struct builder_thread *thread)
{
    if (!thread->listed)
        g_ptr_array_add(thread->builder->holding, thread);
    thread->listed = true;
}

/* The arrays are kept for the next events, as fresh pages cost more than filling them does. */
static void hold_context(struct builder_thread *thread, const ember_event *context, uint32_t count)
{
    g_clear_pointer(&thread->texts, g_string_chunk_free);
    thread->event_count = thread->value_count = 0;
    for (uint32_t i = 0; i < count; i++)
        hold(thread, &context[i]);
    thread->context_count = count;
    set_held_bytes(thread, thread->event_capacity * sizeof(ember_event) +
                               thread->value_capacity * sizeof(ember_value));
}

/* Gives back a thread's spare memory. What remains is its context, which writing cannot free,
 * and which therefore does not count against the budget. */
static void shrink(struct builder_thread *thread)
{
    thread->event_capacity = thread->event_count;
    thread->value_capacity = thread->value_count;
    thread->events = g_renew(ember_event, thread->events, thread->event_capacity);
    thread->values = g_renew(ember_value, thread->values, thread->value_capacity);
    set_held_bytes(thread, 0);
}

/* Writes the call stacks that are new, so that a file which is cut off later still has them. */
static void write_stacks(struct builder *builder, struct ember_stream *stream, bool is_ending)
{
    const struct ember_stack_source source = ember_stacks_source(builder->stacks);
    struct ember_block block;
    while (builder->error == NULL &&
           source.next_block(source.table, builder->encoder, stream, is_ending, &block))
        write_block(builder, block);
}

static void write_chunks(const struct builder_thread *thread, const ember_event *events,
                         uint32_t count)
{
    struct builder *builder = thread->builder;
    for (uint32_t next = 0, taken = 0; next < count && builder->error == NULL; next += taken)
        write_block(builder, ember_encode_chunk(builder->encoder, thread->stream, &builder->cursor,
                                                events + next, count - next, &taken));
}

/* Writes the events that wait, and then `more`. */
static void write_thread(struct builder_thread *thread, const ember_event *more,
                         uint32_t more_count)
{
    struct builder *builder = thread->builder;
    const uint32_t waiting_count = thread->event_count - thread->context_count;
    if (waiting_count + more_count == 0 || builder->error != NULL)
        return;
    if (thread->stream->sequence == 0)
        write_block(builder, ember_encode_begin(builder->encoder, thread->stream));
    write_stacks(builder, thread->stream, false);

    const ember_value *values = thread->values;
    for (uint32_t i = 0; i < thread->event_count; i++) {
        thread->events[i].field = values;
        values += builder->field_counts[thread->events[i].type];
    }
    struct ember_thread_cursor *cursor = &builder->cursor;
    ember_thread_cursor_init(cursor, thread->id);
    cursor->event_count = thread->written_count;
    ember_context_follow(&cursor->context, thread->events, thread->context_count);
    cursor->context.is_partial |= thread->partial;
    if (waiting_count > 0)
        write_chunks(thread, thread->events + thread->context_count, waiting_count);
    write_chunks(thread, more, more_count);
    thread->written_count = cursor->event_count;
    hold_context(thread, builder->context,
                 ember_context_list(&cursor->context, builder->context, &thread->partial));
}

static void write_all(struct builder *builder)
{
    for (uint32_t i = 0; i < builder->holding->len; i++) {
        struct builder_thread *thread = builder->holding->pdata[i];
        write_thread(thread, NULL, 0);
        shrink(thread);
        thread->listed = false;
    }
    g_ptr_array_set_size(builder->holding, 0);
}

/* Starts a new thread with the same number, if an event after thread_end is one that only a live
 * thread could write. The recorder's and the kernel's events may come late, and start none. */
static void restart_if_reused(struct builder_thread *thread, uint32_t type)
{
    const enum ember_class event_class = ember_event_describe(type)->event_class;
    if ((event_class == EMBER_CLASS_ALWAYS || ember_event_is_from_outside(type)) &&
        type != EMBER_EV_THREAD_BEGIN && type != EMBER_EV_THREAD_NAME &&
        type != EMBER_EV_WORKER_BEGIN)
        return;
    builder_resume(thread, NULL, 0, false);
    thread->written_count = 0;
    thread->ended = false;
}

void builder_add(struct builder_thread *thread, const ember_event *event)
{
    struct builder *builder = thread->builder;
    if (builder->error != NULL)
        return;
    note_holding(thread);
    if (thread->ended)
        restart_if_reused(thread, event->type);
    thread->ended |= event->type == EMBER_EV_THREAD_END;
    hold(thread, event);
    if (thread->event_count - thread->context_count == EMBER_CHUNK_EVENTS)
        write_thread(thread, NULL, 0);
    else if (builder->held_bytes >
             HELD_BUDGET_BYTES + (size_t)builder->holding->len * HELD_THREAD_BYTES)
        write_all(builder);
}

void builder_add_many(struct builder_thread *thread, const ember_event *events, uint32_t count)
{
    if (count >= OWN_CHUNK_EVENTS && !thread->ended) {
        note_holding(thread);
        write_thread(thread, events, count);
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        builder_add(thread, &events[i]);
}

void builder_resume(struct builder_thread *thread, const ember_event *context, uint32_t count,
                    bool partial)
{
    note_holding(thread);
    write_thread(thread, NULL, 0);
    hold_context(thread, context, count);
    thread->partial = partial;
}

void builder_problem(struct builder *builder, enum ember_problem_kind kind, uint64_t offset_bytes,
                     const char *format, ...)
{
    ember_problem problem = {.offset_bytes = offset_bytes, .kind = kind};
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(problem.message, sizeof problem.message, format, arguments);
    va_end(arguments);
    if (builder->problems->len < MAX_PROBLEMS)
        g_array_append_val(builder->problems, problem);
}

const GArray *builder_problems(const struct builder *builder)
{
    return builder->problems;
}

bool builder_failed(const struct builder *builder)
{
    return builder->error != NULL;
}

bool builder_finish(struct builder *builder, GError **error)
{
    write_all(builder);
    /* A trace with no events is still a trace. */
    if (builder->process_list->len == 0)
        find_process(builder, 1);
    for (uint32_t i = 0; i < builder->process_list->len && builder->error == NULL; i++) {
        struct ember_stream *process = builder->process_list->pdata[i];
        if (process->sequence == 0)
            write_block(builder, ember_encode_begin(builder->encoder, process));
        write_stacks(builder, process, true);
        if (builder->error == NULL)
            write_block(builder, ember_encode_end(builder->encoder, process));
    }
    if (builder->error != NULL)
        g_propagate_error(error, g_error_copy(builder->error));
    return builder->error == NULL;
}
