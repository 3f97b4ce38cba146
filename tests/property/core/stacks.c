/* The table of call stacks, and its way through a recorder's output into a file and back. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "read/stacks.h"
#include "record/drain/output.h"
#include "support.h"

enum { PROCESSES = 3, SAMPLES_IN_CHUNK = 8, DRAFTS = 16, MOST_FRAMES = 30, FUNCTIONS = 400 };

#define PERIOD_NS INT64_C(10000000)

struct process {
    struct ember_output output;
    struct ember_track track;
    uint32_t index, sample_count;
};

static struct {
    struct ember_stacks *stacks;
    pthread_mutex_t lock; /* guards `file` */
    GByteArray *file;
    struct process processes[PROCESSES];
    char names[FUNCTIONS][64];
} run = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* A sample's stack follows from its time, so a reader can work out what it should be. The program
 * is in one of 200 call chains, and on one of 20 lines at the end of it. */
static uint32_t frames_at(int64_t time_ns, ember_frame_info *frames)
{
    const uint32_t draw = (uint32_t)((uint64_t)time_ns * UINT64_C(0x9e3779b97f4a7c15) >> 40);
    const uint32_t chain = draw % 200, depth = 10 + chain % (MOST_FRAMES - 10);
    for (uint32_t level = 0; level < depth; level++) {
        const uint32_t function = (level * 37 + (chain >> (depth - level) / 3) * 11) % FUNCTIONS;
        frames[depth - 1 - level] = (ember_frame_info){
            .name = run.names[function],
            .file = function % 2 ? "/home/user/solver/src/mesh.cpp" : "/usr/include/c++/vector",
            .module = "/home/user/solver/build/solver",
            .line = function + (level + 1 == depth ? draw / 200 % 20 : 0),
            .inlined = function % 3 == 0,
            .system = function % 2 == 0,
        };
    }
    return depth;
}

static int append(void *user, const uint8_t *bytes, size_t size_bytes)
{
    (void)user;
    pthread_mutex_lock(&run.lock);
    g_byte_array_append(run.file, bytes, (guint)size_bytes);
    pthread_mutex_unlock(&run.lock);
    return 0;
}

static uint32_t add_alias(uint32_t stack, uint32_t replaced)
{
    return ember_stacks_add_alias(run.stacks, (struct ember_stored_alias){stack, replaced});
}

static void *record_samples(void *user)
{
    struct process *const process = user;
    for (uint32_t i = 1; i <= process->sample_count; i++) {
        const int64_t time_ns = i * PERIOD_NS + process->index;
        ember_frame_info frames[MOST_FRAMES];
        const uint32_t depth = frames_at(time_ns, frames);
        /* The first samples are written with their innermost frame alone, and then improved. */
        const uint32_t draft =
            i <= DRAFTS ? add_alias(ember_stacks_add(run.stacks, frames, 1, EMBER_UNWIND_BROKEN), 0)
                        : 0;
        const ember_value field[EMBER_FIELDS_SAMPLE] = {
            [EMBER_F_SAMPLE_STACK].u =
                draft != 0 ? draft : ember_stacks_add(run.stacks, frames, depth, 0),
            [EMBER_F_SAMPLE_DURATION_NS].u = PERIOD_NS,
            [EMBER_F_SAMPLE_CALL].text = "",
            [EMBER_F_SAMPLE_VARIABLE].text = "",
        };
        ember_output_add(&process->output, &process->track, EMBER_EV_SAMPLE, time_ns, field);
        if (i % SAMPLES_IN_CHUNK == 0)
            ember_output_end_chunk(&process->output);
        if (draft != 0)
            add_alias(ember_stacks_add(run.stacks, frames, depth, 0), draft);
    }
    ember_output_write_kept(&process->output);
    ember_output_end(&process->output);
    return NULL;
}

/* Several threads record at once, each a process of one run. With `keep_ns` they are flight
 * recorders. */
static GByteArray *record(uint32_t samples_each, int64_t keep_ns)
{
    for (uint32_t i = 0; i < FUNCTIONS; i++)
        g_snprintf(run.names[i], sizeof run.names[i], "solver::Mesh::step_%x", i * 2654435761U);
    run.stacks = ember_stacks_create(EMBER_RECORDED_STACK_LIMIT);
    run.file = g_byte_array_new();
    GThread *threads[PROCESSES];
    for (uint32_t i = 0; i < PROCESSES; i++) {
        struct process *const process = &run.processes[i];
        process->index = i;
        process->sample_count = samples_each;
        process->track.last_ns = 0;
        process->output = (struct ember_output){
            .stream.id.bytes[EMBER_RUN_BYTES] = (uint8_t)i,
            .mode = keep_ns != 0 ? EMBER_OUTPUT_KEEP : EMBER_OUTPUT_WRITE,
            .write = append,
            .stacks = ember_stacks_source(run.stacks),
            .encoder = ember_encoder_create(),
            .keep_bytes = 1 << 20,
            .keep_ns = keep_ns,
        };
        ember_thread_cursor_init(&process->track.cursor, 1);
        ember_output_begin(&process->output);
        threads[i] = g_thread_new(NULL, record_samples, process);
    }
    for (uint32_t i = 0; i < PROCESSES; i++) {
        g_thread_join(threads[i]);
        ember_output_finish(&run.processes[i].output);
        ember_encoder_destroy(run.processes[i].output.encoder);
    }
    ember_stacks_destroy(run.stacks);
    return run.file;
}

/* Returns whether the stack is whole. A broken one must still be right as far as it goes. */
static bool check_stack(const ember_trace *trace, const ember_event *sample)
{
    ember_frame_info frames[MOST_FRAMES];
    const uint32_t depth = frames_at(sample->time_ns, frames);
    const ember_stack_info *stack =
        ember_trace_stack(trace, (uint32_t)sample->field[EMBER_F_SAMPLE_STACK].u);
    assert_in_range(stack->depth, 0, depth);
    assert_int_equal(stack->unwind,
                     stack->depth == depth ? EMBER_UNWIND_WHOLE : EMBER_UNWIND_BROKEN);
    for (uint32_t i = 0; stack->depth > 0; i++, stack = ember_trace_stack(trace, stack->caller)) {
        assert_string_equal(stack->frame->name, frames[i].name);
        assert_string_equal(stack->frame->file, frames[i].file);
        assert_string_equal(stack->frame->module, frames[i].module);
        assert_int_equal(stack->frame->line, frames[i].line);
        assert_int_equal(stack->frame->inlined, frames[i].inlined);
        assert_int_equal(stack->frame->system, frames[i].system);
    }
    return stack->unwind == EMBER_UNWIND_WHOLE;
}

struct reading {
    uint32_t right_count, lost_count; /* samples with a whole stack, and with a broken one */
    bool has_problem;
};

static struct reading read_back(const uint8_t *bytes, size_t size_bytes)
{
    assert_true(g_file_set_contents_full("t.ember", (const char *)bytes, (gssize)size_bytes,
                                         G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    ember_error error;
    ember_trace *const trace = ember_trace_open("t.ember", &error);
    assert_non_null(trace);
    ember_batch *const batch = ember_batch_create();
    struct reading reading = {0};
    for (uint32_t chunk = 0; chunk < ember_trace_describe(trace)->chunk_count; chunk++) {
        assert_true(ember_trace_read(trace, chunk, batch, &error));
        for (uint32_t i = 0; i < batch->event_count && !batch->is_gap; i++)
            ++*(check_stack(trace, &batch->events[i]) ? &reading.right_count : &reading.lost_count);
    }
    ember_problem problem;
    reading.has_problem = ember_trace_problem(trace, 0, &problem);
    ember_batch_destroy(batch);
    ember_trace_close(trace);
    return reading;
}

static struct ember_header header_at(const GByteArray *file, size_t at)
{
    struct ember_header header;
    assert_true(ember_header_decode(file->data + at, file->len - at, &header));
    return header;
}

/* perf takes 8,400 bytes for a sample with its stack. */
static void every_stack_comes_back_and_a_sample_is_small(void **state)
{
    (void)state;
    g_autoptr(GByteArray) file = record(2000, 0);
    const struct reading reading = read_back(file->data, file->len);
    assert_int_equal(reading.right_count, PROCESSES * 2000);
    assert_false(reading.has_problem);
    print_message("%u bytes a sample\n", file->len / reading.right_count);
    assert_in_range(file->len / reading.right_count, 1, 84);
}

static void damage_to_one_block_costs_no_other_samples_stack(void **state)
{
    (void)state;
    g_autoptr(GByteArray) file = record(40, 0);
    for (size_t at = 0; at < file->len;) {
        const struct ember_header header = header_at(file, at);
        const size_t places[] = {at + 40, at + header.header_bytes + header.payload_bytes / 2};
        for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
            file->data[places[i]] ^= 0x10;
            const struct reading reading = read_back(file->data, file->len);
            file->data[places[i]] ^= 0x10;
            assert_true(reading.has_problem);
            assert_int_equal(reading.right_count, PROCESSES * 40 - header.event_count);
        }
        at += header.header_bytes + header.payload_bytes;
    }
}

static void stacks_that_are_lost_read_as_broken(void **state)
{
    (void)state;
    g_autoptr(GByteArray) file = record(40, 0);
    uint32_t sample_count = 0;
    for (size_t at = 0; at < file->len;) {
        const struct ember_header header = header_at(file, at);
        at += header.header_bytes + header.payload_bytes;
        const struct reading cut_off = read_back(file->data, at);
        sample_count += header.event_count;
        assert_int_equal(cut_off.right_count + cut_off.lost_count, sample_count);
    }
    for (size_t at = 0; at < file->len;) {
        const struct ember_header header = header_at(file, at);
        at += header.header_bytes + header.payload_bytes;
        file->data[at - 1] ^= header.kind == EMBER_BLOCK_STACKS;
    }
    assert_int_equal(read_back(file->data, file->len).lost_count, PROCESSES * 40);
}

/* The samples that are kept use stacks which were first seen long before. */
static void a_flight_recorder_keeps_the_stacks(void **state)
{
    (void)state;
    g_autoptr(GByteArray) file = record(800, 79 * PERIOD_NS);
    const struct reading reading = read_back(file->data, file->len);
    assert_int_equal(reading.right_count, PROCESSES * 80);
    assert_int_equal(reading.lost_count, 0);
}

static void a_stack_past_a_limit_keeps_its_inner_frames(void **state)
{
    (void)state;
    enum { DEEP = 100000, LONG_BYTES = 4096 };
    struct ember_stacks *const stacks = ember_stacks_create(EMBER_RECORDED_STACK_LIMIT);
    g_autofree ember_frame_info *frames = g_new0(ember_frame_info, DEEP);
    for (uint32_t i = 0; i < DEEP; i++)
        frames[i].line = i;
    const uint32_t number = ember_stacks_add(stacks, frames, DEEP, EMBER_UNWIND_WHOLE);
    assert_int_equal(ember_stacks_add(stacks, frames, DEEP, EMBER_UNWIND_BROKEN), number);
    const ember_stack_info *stack = ember_stacks_get(stacks, number);
    assert_int_equal(stack->depth, EMBER_MAX_STACK_DEPTH);
    assert_int_equal(stack->unwind, EMBER_UNWIND_CUT);
    assert_int_equal(stack->frame->line, 0);

    g_autofree char *name = g_strnfill(2 * LONG_BYTES, 'x');
    for (uint32_t i = 0; i < 100; i++)
        frames[i].name = name;
    stack = ember_stacks_get(stacks, ember_stacks_add(stacks, frames, 100, EMBER_UNWIND_WHOLE));
    assert_int_equal(stack->depth, EMBER_MAX_STACK_TEXT_BYTES / LONG_BYTES);
    assert_int_equal(stack->unwind, EMBER_UNWIND_CUT);
    assert_int_equal(strlen(stack->frame->name), LONG_BYTES);
    assert_false(ember_stacks_overflowed(stacks));
    ember_stacks_destroy(stacks);
}

/* Of 100 entries, 3 are the empty stacks, and 2 each go to the caller and to each new line. Stacks
 * of two frames must stay within the first 75. */
static void a_full_table_gives_less_and_says_so(void **state)
{
    (void)state;
    struct ember_stacks *const stacks = ember_stacks_create(100);
    for (uint32_t line = 1; line <= 60; line++) {
        const ember_frame_info frames[] = {{.line = line}, {.line = 1000}};
        const ember_stack_info *const stack =
            ember_stacks_get(stacks, ember_stacks_add(stacks, frames, 2, EMBER_UNWIND_WHOLE));
        assert_int_equal(stack->depth, line <= 35 ? 2 : line <= 47 ? 1 : 0);
        assert_int_equal(stack->unwind, line <= 35 ? EMBER_UNWIND_WHOLE : EMBER_UNWIND_CUT);
        assert_true(stack->depth == 0 || stack->frame->line == line);
        assert_int_equal(ember_stacks_overflowed(stacks), line > 35);
    }
    ember_stacks_destroy(stacks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(every_stack_comes_back_and_a_sample_is_small),
        SCENARIO(damage_to_one_block_costs_no_other_samples_stack),
        SCENARIO(stacks_that_are_lost_read_as_broken),
        SCENARIO(a_flight_recorder_keeps_the_stacks),
        SCENARIO(a_stack_past_a_limit_keeps_its_inner_frames),
        SCENARIO(a_full_table_gives_less_and_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
