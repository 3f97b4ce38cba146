/* A trace is cut, and changed, at every offset. The damage must be reported, must cost one chunk at
 * most, and must never make up or alter an event. */
#include "writing.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/summary/summary.h"
#include "format/block.h"
#include "import/text/print.h"

struct reading {
    bool opened, complete, reported;
    uint64_t reported_bytes; /* the first problem's offset */
    GPtrArray *chunks;       /* of the sound ones, the text with times from the chunk's start */
};

/* A cut can take the names that stand at the end, and leave sites as the addresses they were. */
static char *chunk_text(ember_trace *trace, const ember_batch *batch, bool with_sites)
{
    const uint32_t thread = ember_trace_chunk(trace, batch->chunk)->thread;
    GString *text = g_string_new(NULL);
    for (uint32_t i = 0; i < batch->event_count; i++) {
        ember_value fields[EMBER_FIELDS_TASK_SPAWN];
        ember_event event = batch->events[i];
        event.time_ns -= batch->events[0].time_ns;
        if (event.type == EMBER_EV_TASK_SPAWN && !with_sites) {
            memcpy(fields, event.field, sizeof fields);
            fields[EMBER_F_TASK_SPAWN_SITE].u = 0;
            event.field = fields;
        }
        text_print_line(text, trace, thread, &event);
    }
    return g_string_free(text, FALSE);
}

static struct reading read_bytes(const char *bytes, size_t size, bool with_sites)
{
    struct reading reading = {.chunks = g_ptr_array_new_with_free_func(g_free)};
    const int fd = memfd_create("trace", 0);
    assert_int_equal(write(fd, bytes, size), size);
    ember_error error;
    ember_trace *trace = ember_trace_open_fds(&fd, 1, &error);
    reading.opened = trace != NULL;
    if (trace == NULL)
        return reading;

    struct trace_metadata *metadata = metadata_create(trace, NULL, NULL);
    struct summary *summary =
        summary_create(metadata, &(struct model_options){.range = range_whole(trace)}, NULL);
    assert_non_null(summary);
    reading.complete = metadata_is_complete(metadata);
    ember_problem problem;
    reading.reported = ember_trace_problem(trace, 0, &problem);
    reading.reported_bytes = reading.reported ? problem.offset_bytes : 0;
    summary_destroy(summary);
    metadata_destroy(metadata);

    ember_batch *batch = ember_batch_create();
    for (uint32_t i = 0; i < ember_trace_describe(trace)->chunk_count; i++) {
        assert_true(ember_trace_read(trace, i, batch, &error));
        if (!batch->is_gap)
            g_ptr_array_add(reading.chunks, chunk_text(trace, batch, with_sites));
    }
    ember_batch_destroy(batch);
    ember_trace_close(trace);
    return reading;
}

static void check_reading(struct reading reading, const struct reading *whole,
                          uint32_t least_chunks)
{
    assert_true(reading.opened && reading.reported && !reading.complete);
    assert_in_range(reading.chunks->len, least_chunks, whole->chunks->len);
    for (uint32_t i = 0; i < reading.chunks->len; i++)
        assert_true(g_ptr_array_find_with_equal_func(whole->chunks, reading.chunks->pdata[i],
                                                     g_str_equal, NULL));
    g_ptr_array_unref(reading.chunks);
}

static void damage_everywhere(const char *path)
{
    size_t size = 0;
    const char *bytes = read_file(path, &size);
    const struct reading whole = read_bytes(bytes, size, true);
    const struct reading unnamed = read_bytes(bytes, size, false);
    assert_true(whole.complete && whole.chunks->len >= 4);
    g_autofree char *changed = g_memdup2(bytes, size);

    uint32_t chunks_before = 0;
    for (size_t start = 0, end = 0; start < size; start = end) {
        struct ember_header header;
        assert_true(ember_header_decode((const uint8_t *)bytes + start, size - start, &header));
        end = start + header.header_bytes + header.payload_bytes;
        const bool is_chunk = header.kind == EMBER_BLOCK_CHUNK;
        for (size_t at = start; at < end; at++) {
            const struct reading cut = read_bytes(bytes, at, false);
            if (cut.opened || at >= EMBER_HEADER_BYTES)
                check_reading(cut, &unnamed, chunks_before);
            else
                g_ptr_array_unref(cut.chunks);

            const uint8_t masks[] = {(uint8_t)(1 << at % 8), 0xff};
            for (size_t i = 0; i < G_N_ELEMENTS(masks); i++) {
                changed[at] = (char)(bytes[at] ^ masks[i]);
                const struct reading flipped = read_bytes(changed, size, true);
                assert_in_range(flipped.reported_bytes, start, end);
                check_reading(flipped, &whole, whole.chunks->len - is_chunk);
            }
            changed[at] = bytes[at];
        }
        chunks_before += is_chunk;
    }
    g_ptr_array_unref(whole.chunks);
    g_ptr_array_unref(unnamed.chunks);
}

static void a_recording_with_names_and_contexts(void **state)
{
    (void)state;
    damage_everywhere(text_of("%s/format-spec/conformance/host-clock.ember", g_getenv("SOURCE")));
}

static void a_trace_of_many_small_chunks(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct writing *writing = writing_begin("small.ember", random, 16);
    int64_t now_ns = 0;
    for (uint32_t task = 1; task <= 20; task++) {
        writing_add(writing, 0, now_ns += below(random, 500), EMBER_EV_TASK_SPAWN, task, task % 3);
        writing_add(writing, task % 3, now_ns += below(random, 500), EMBER_EV_TASK_RUN, task, 0);
        writing_add(writing, task % 3, now_ns += below(random, 500), EMBER_EV_TASK_DONE, task, 0);
    }
    writing_add(writing, 0, now_ns, EMBER_EV_PROCESS_END, 0, 0);
    writing_end(writing);
    damage_everywhere("small.ember");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_recording_with_names_and_contexts),
        SCENARIO(a_trace_of_many_small_chunks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
