#include "recording.h"

#include <string.h>

static ember_trace *trace;
static GPtrArray *events; /* of struct happening, by thread and then in order */
static GPtrArray *names;  /* by thread */

static struct happening *copy_event(const ember_event *event, uint32_t thread)
{
    struct happening *copy = g_new(struct happening, 1);
    *copy = (struct happening){.type = event->type,
                               .thread = thread,
                               .time_ns = event->time_ns,
                               .site = {"", "", 0},
                               .duration_ns = -1};
    const ember_event_spec *spec = ember_event_describe(event->type);
    for (uint32_t i = 0; i < MIN(spec->field_count, G_N_ELEMENTS(copy->field)); i++) {
        copy->field[i] = event->field[i];
        if (spec->fields[i].kind == EMBER_KIND_SITE)
            copy->site = *ember_trace_site(trace, (uint32_t)event->field[i].u);
    }
    return copy;
}

static bool is_schedulers(uint32_t type)
{
    return ember_event_is_from_outside(type);
}

/* Ties ends, holders and awaits to their beginnings. */
static void connect_events(void)
{
    g_autoptr(GQueue) open = g_queue_new();
    struct happening *just_ended = NULL;
    for (guint i = 0; i < events->len; i++) {
        struct happening *event = events->pdata[i];
        struct happening *innermost = g_queue_peek_tail(open);
        if (event->type == EMBER_EV_AWAIT && just_ended != NULL)
            just_ended->awaited = event;
        just_ended = NULL;
        if (event->type == EMBER_EV_WAIT_BEGIN || event->type == EMBER_EV_GC_BEGIN) {
            g_queue_push_tail(open, event);
        } else if (event->type == EMBER_EV_LOCK_HOLDER) {
            innermost->holder = event;
        } else if (event->type == EMBER_EV_WAIT_END || event->type == EMBER_EV_GC_END) {
            assert_true(innermost != NULL && innermost->thread == event->thread);
            innermost->duration_ns = event->time_ns - innermost->time_ns;
            just_ended = g_queue_pop_tail(open);
        }
    }
}

static void load(void)
{
    if (trace != NULL) {
        ember_trace_close(trace);
        g_ptr_array_unref(events);
        g_ptr_array_unref(names);
    }
    ember_error error;
    trace = ember_trace_open("trace.ember", &error);
    assert_non_null(trace);
    events = g_ptr_array_new_with_free_func(g_free);
    names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(names, (gint)ember_trace_describe(trace)->thread_count);

    ember_batch *batch = ember_batch_create();
    for (uint32_t chunk = 0; chunk < ember_trace_describe(trace)->chunk_count; chunk++) {
        const uint32_t thread = ember_trace_chunk(trace, chunk)->thread;
        if (ember_trace_thread(trace, thread)->process != 0)
            continue;
        assert_true(ember_trace_read(trace, chunk, batch, &error));
        for (const ember_event *at = batch->events; at < batch->events + batch->event_count; at++) {
            if (at->type == EMBER_EV_THREAD_NAME) {
                g_free(names->pdata[thread]);
                names->pdata[thread] = g_strdup(at->field[0].text);
            } else if (!is_schedulers(at->type)) {
                g_ptr_array_add(events, copy_event(at, thread));
            }
        }
    }
    ember_batch_destroy(batch);
    connect_events();
}

const char *record(const char *command)
{
    const char *output = shell_ok("emberline record --quiet -- %s", command);
    shell_ok("emberline check trace.ember");
    load();
    return output;
}

static uint32_t marked_line(const char *file, const char *marker)
{
    const char *path = text_of("%s/tests/e2e/threads/programs/%s", g_getenv("SOURCE"), file);
    const char *text = read_file(path, NULL);
    const char *found = strstr(text, text_of("/* @%s */", marker));
    assert_non_null(found);
    uint32_t line = 1;
    for (; text < found; text++)
        line += *text == '\n';
    return line;
}

const struct happening *const *happenings(uint32_t type, const char *file, const char *marker)
{
    static GPtrArray *lists;
    if (lists == NULL)
        lists = g_ptr_array_new();
    const uint32_t line = file != NULL ? marked_line(file, marker) : 0;
    GPtrArray *list = g_ptr_array_new();
    for (guint i = 0; i < events->len; i++) {
        struct happening *event = events->pdata[i];
        if (event->type == type && (file == NULL || (event->site.line == line &&
                                                     g_str_has_suffix(event->site.file, file))))
            g_ptr_array_add(list, event);
    }
    g_ptr_array_add(list, NULL);
    g_ptr_array_add(lists, list);
    return (const struct happening *const *)list->pdata;
}

size_t count_of(const struct happening *const *list)
{
    size_t count = 0;
    while (list[count] != NULL)
        count++;
    return count;
}

const struct happening *the_one(uint32_t type, const char *file, const char *marker)
{
    const struct happening *const *list = happenings(type, file, marker);
    if (count_of(list) != 1)
        fail_msg("%zu of %s at @%s in:\n%s", count_of(list), ember_event_describe(type)->name,
                 marker, shell("emberline dump trace.ember | grep -v ' cpu_' | head -n 80").out);
    return list[0];
}

const struct happening *the_wait(const char *file, const char *marker, uint32_t reason)
{
    const struct happening *wait = the_one(EMBER_EV_WAIT_BEGIN, file, marker);
    assert_int_equal(wait->field[EMBER_F_WAIT_BEGIN_REASON].u, reason);
    assert_true(wait->duration_ns >= 0);
    return wait;
}

const struct happening *waker_of(const struct happening *wait)
{
    assert_non_null(wait->awaited);
    for (guint i = 0; i < events->len; i++) {
        const struct happening *post = events->pdata[i];
        if (post->type == EMBER_EV_POST && post->field[0].u == wait->awaited->field[0].u) {
            assert_true(post->time_ns <= wait->awaited->time_ns);
            return post;
        }
    }
    fail_msg("nobody posted what a wait at line %u awaits", wait->site.line);
    return NULL;
}

const char *name_of_thread(uint32_t index)
{
    return names->pdata[index] != NULL ? names->pdata[index] : "";
}

uint32_t number_of_thread(uint32_t index)
{
    return ember_trace_thread(trace, index)->id;
}
