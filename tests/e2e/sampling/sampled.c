#include "sampled.h"

#include <math.h>
#include <string.h>

#define CONFINE "$BUILD/tests/e2e/sampling/confine "

struct sample {
    const char *stack, *state, *call, *span;
    double seconds, faults;
};

static const char *source = "ptrace";
static GArray *samples;
static ember_value usage[EMBER_FIELDS_THREAD_USAGE];

const char *confined(void)
{
    return strcmp(source, "perf") == 0 ? CONFINE "nothing " : CONFINE "perf ";
}

const char *wholly_confined(void)
{
    return CONFINE "both ";
}

const char *recorder(void)
{
    return text_of("%s emberline record -q -o t.ember ", confined());
}

const char *choose_source(void **state)
{
    source = *state;
    shell_ok("chmod 777 .");
    /* The build may lie where only root can reach it. */
    if (shell(CONFINE "nothing " SHAPES).status != 2)
        g_setenv("CONFINE_KEEPS_USER", "1", TRUE);
    if (shell(CONFINE "allows %s", source).status != 0)
        skip_because(text_of("this machine does not allow sampling by %s", source));
    return source;
}

static const char *stack_text(const ember_trace *trace, uint32_t number)
{
    static const char *const endings[] = {"", " < (broken)", " < (cut)"};
    g_autoptr(GString) text = g_string_new(NULL);
    const ember_stack_info *stack = ember_trace_stack(trace, number);
    const char *const ending = endings[stack->unwind];
    for (; stack->frame != NULL; stack = ember_trace_stack(trace, stack->caller))
        g_string_append_printf(text, "%s%s%s", text->len > 0 ? " < " : "", stack->frame->name,
                               stack->frame->inlined ? "*" : "");
    return text_of("%s%s", text->str, ending);
}

static void read_event(const ember_trace *trace, const ember_event *event, const char **span)
{
    static const char *const states[] = {"running", "system", "fault", "asleep"};
    const ember_value *const field = event->field;
    if (event->type == EMBER_EV_SPAN_BEGIN)
        *span = g_intern_string(ember_trace_site(trace, (uint32_t)field[0].u)->name);
    if (event->type == EMBER_EV_SPAN_END)
        *span = "";
    if (event->type == EMBER_EV_THREAD_USAGE)
        memcpy(usage, field, sizeof usage);
    if (event->type != EMBER_EV_SAMPLE)
        return;
    const struct sample sample = {
        stack_text(trace, (uint32_t)field[EMBER_F_SAMPLE_STACK].u),
        states[field[EMBER_F_SAMPLE_STATE].u],
        text_of("%s", field[EMBER_F_SAMPLE_CALL].text),
        *span,
        (double)field[EMBER_F_SAMPLE_DURATION_NS].i / 1e9,
        (double)field[EMBER_F_SAMPLE_FAULTS].i,
    };
    g_array_append_val(samples, sample);
}

void read_samples(void)
{
    shell_ok("emberline check t.ember");
    if (samples == NULL)
        samples = g_array_new(FALSE, FALSE, sizeof(struct sample));
    g_array_set_size(samples, 0);
    ember_error error;
    ember_trace *const trace = ember_trace_open("t.ember", &error);
    ember_batch *const batch = ember_batch_create();
    for (uint32_t i = 0; i < ember_trace_describe(trace)->thread_count; i++) {
        const ember_thread_info *const thread = ember_trace_thread(trace, i);
        const char *span = "";
        for (uint32_t chunk = 0; chunk < thread->chunk_count; chunk++) {
            assert_true(ember_trace_read(trace, thread->first_chunk + chunk, batch, &error));
            for (uint32_t k = 0; k < batch->event_count; k++)
                read_event(trace, &batch->events[k], &span);
        }
    }
    ember_batch_destroy(batch);
    ember_trace_close(trace);
}

void record(const char *command)
{
    shell_ok("%s --samples 997 -- %s", recorder(), command);
    read_samples();
}

static bool is_selected(const struct sample *sample, struct selection selection,
                        const GRegex *stack)
{
    return (selection.state != NULL ? strcmp(sample->state, selection.state) == 0
                                    : strcmp(sample->state, "asleep") != 0) &&
           (selection.call == NULL || strcmp(sample->call, selection.call) == 0) &&
           (selection.span == NULL || strcmp(sample->span, selection.span) == 0) &&
           g_regex_match(stack, sample->stack, 0, NULL);
}

struct sum sum_of(struct selection selection)
{
    g_autoptr(GRegex) stack = g_regex_new(selection.stack, 0, 0, NULL);
    assert_non_null(stack);
    struct sum sum = {0};
    double squares = 0;
    for (guint i = 0; i < samples->len; i++) {
        const struct sample *const sample = &g_array_index(samples, struct sample, i);
        if (!is_selected(sample, selection, stack))
            continue;
        sum.seconds += sample->seconds;
        sum.faults += sample->faults;
        squares += sample->seconds * sample->seconds;
    }
    sum.count = squares > 0 ? sum.seconds * sum.seconds / squares : 0;
    return sum;
}

double last_usage(uint32_t field)
{
    return (double)usage[field].i;
}

void assert_share(const char *stack, double expected, double slack)
{
    const struct sum all = SUM("");
    const double share = SUM(stack).seconds / all.seconds;
    const double likely = MIN(expected, 1 - slack / 2); /* the slack is sampled too */
    if (all.count > 1 &&
        fabs(share - expected) <= 4 * sqrt(likely * (1 - likely) / all.count) + slack)
        return;
    for (guint i = 0; i < samples->len; i += samples->len / 40 + 1) {
        const struct sample *const sample = &g_array_index(samples, struct sample, i);
        print_message("%.4f s %s: %.200s\n", sample->seconds, sample->state, sample->stack);
    }
    fail_msg("'%s' has %.3f of %.0f samples, and not %.3f", stack, share, all.count, expected);
}
