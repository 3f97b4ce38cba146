#include "report/check.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/json.h"
#include "base/units.h"
#include "import/import.h"
#include "import/text/print.h"
#include "read/array.h"
#include "report/layout.h"
#include "report/unseen.h"

struct verdict {
    const struct model *model;
    const char *name;
    char *const *paths;
    GArray *unseen;
    GArray *problems; /* of ember_problem, in the order of the files */
    uint32_t unended; /* processes, leaving out those that were repaired */
    bool repaired, sound;
};

static const char *const problem_names[] = {
    [EMBER_PROBLEM_DAMAGED] = "damaged",
    [EMBER_PROBLEM_MISSING] = "missing",
    [EMBER_PROBLEM_CUT_OFF] = "cut_off",
};

static int by_place(const void *left, const void *right)
{
    const ember_problem *a = left, *b = right;
    return a->file != b->file ? EMBER_ORDER(a->file, b->file)
                              : EMBER_ORDER(a->offset_bytes, b->offset_bytes);
}

static struct verdict judge(const struct model *model, const char *name, char *const *paths)
{
    struct verdict verdict = {
        .model = model,
        .name = name,
        .paths = paths,
        .unseen = unseen_list(model->metadata),
        .problems = g_array_new(FALSE, FALSE, sizeof(ember_problem)),
    };
    ember_problem problem;
    while (ember_trace_problem(model->metadata->trace, verdict.problems->len, &problem))
        g_array_append_val(verdict.problems, problem);
    g_array_sort(verdict.problems, by_place);
    for (uint32_t i = 0; i < model->metadata->process_count; i++) {
        const struct process_metadata *process = &model->metadata->processes[i];
        verdict.repaired |= process->info->repaired;
        verdict.unended += !process->ended && !process->info->repaired;
    }
    verdict.sound = verdict.problems->len == 0 && verdict.unended == 0;
    return verdict;
}

static int64_t since_start_ns(const struct verdict *verdict, int64_t time_ns)
{
    return time_ns - ember_trace_describe(verdict->model->metadata->trace)->begin_ns;
}

static void print_oddities(const struct verdict *verdict)
{
    for (uint32_t kind = 0; kind < ODDITY_COUNT; kind++) {
        const struct model_oddity *oddity = &verdict->model->oddities[kind];
        if (oddity->count == 0)
            continue;
        g_autoptr(GString) thread = g_string_new(NULL);
        text_print_thread(thread, verdict->model->metadata->trace, oddity->first_thread);
        printf("  %s x %s: %s", units_count(oddity->count).text, oddity_name(kind),
               oddity_meaning(kind));
        if (kind == ODDITY_TIME_STEP)
            printf(", by up to %s", units_time((double)verdict->model->largest_time_step_ns).text);
        printf("\n      first at %" PRId64 "ns on thread %s\n",
               since_start_ns(verdict, oddity->first_ns), thread->str);
    }
}

static void print_verdict(const struct verdict *verdict)
{
    const struct model *model = verdict->model;
    g_autofree char *name = escape_for_display(verdict->name);
    printf("%s: %s%s%s: %s events in %s\n", name, report_bold(),
           !verdict->sound                         ? "damaged or incomplete"
           : metadata_is_complete(model->metadata) ? "sound"
                                                   : "undamaged, but incomplete",
           report_plain(), units_count(model->events).text,
           units_time((double)(model->range.to_ns - model->range.from_ns)).text);
    for (uint32_t i = 0; i < verdict->problems->len; i++) {
        const ember_problem *problem = &g_array_index(verdict->problems, ember_problem, i);
        g_autofree char *file = escape_for_display(import_name(verdict->paths[problem->file]));
        g_autofree char *message = escape_for_display(problem->message);
        printf("  %s%sbyte %" PRIu64 ": %s\n", verdict->paths[1] != NULL ? file : "",
               verdict->paths[1] != NULL ? ", " : "", problem->offset_bytes, message);
    }
    if (verdict->unended > 0)
        printf("  %u of %u processes left no process_end\n", verdict->unended,
               model->metadata->process_count);
    if (model->metadata->missing_ranks > 0)
        printf("  it lacks %s\n", model->metadata->missing_ranks_text);
    if (verdict->repaired)
        printf("  it was repaired from a damaged or cut-off trace, and is incomplete\n");
    for (uint32_t i = 0; i < model->thread_count; i++) {
        if (model->threads[i].lost_events == 0)
            continue;
        g_autoptr(GString) thread = g_string_new(NULL);
        text_print_thread(thread, model->metadata->trace, i);
        printf("  thread %s lost %s events\n", thread->str,
               units_count(model->threads[i].lost_events).text);
    }
    if (model->skipped_events > 0)
        printf("  %s events are of types that a later release added, and were skipped\n",
               units_count(model->skipped_events).text);
    print_oddities(verdict);
    if (verdict->problems->len > 0)
        printf("To keep what is sound: emberline export TRACE -o repaired.ember\n");
    unseen_print_section(verdict->unseen);
}

static void put_oddities(const struct verdict *verdict, struct json *json)
{
    const ember_trace *trace = verdict->model->metadata->trace;
    json_array_begin(json, "oddities");
    for (uint32_t kind = 0; kind < ODDITY_COUNT; kind++) {
        const struct model_oddity *oddity = &verdict->model->oddities[kind];
        if (oddity->count == 0)
            continue;
        const ember_thread_info *thread = ember_trace_thread(trace, oddity->first_thread);
        json_object_begin(json, NULL);
        json_text(json, "kind", oddity_name(kind));
        json_count(json, "count", oddity->count);
        json_seconds(json, "first_s", since_start_ns(verdict, oddity->first_ns));
        json_count(json, "process", ember_trace_process(trace, thread->process)->id);
        if (thread->id != EMBER_NO_THREAD)
            json_count(json, "thread", thread->id);
        if (kind == ODDITY_TIME_STEP)
            json_seconds(json, "largest_s", verdict->model->largest_time_step_ns);
        json_object_end(json);
    }
    json_array_end(json);
}

static void put_verdict(const struct verdict *verdict)
{
    struct json *json = json_create(stdout, true);
    json_object_begin(json, NULL);
    json_bool(json, "sound", verdict->sound);
    json_bool(json, "complete", metadata_is_complete(verdict->model->metadata));
    json_count(json, "events", verdict->model->events);
    json_count(json, "lost_events", verdict->model->lost_events);
    json_count(json, "skipped_events", verdict->model->skipped_events);
    json_count(json, "unended_processes", verdict->unended);
    json_count(json, "missing_ranks", verdict->model->metadata->missing_ranks);
    json_array_begin(json, "problems");
    for (uint32_t i = 0; i < verdict->problems->len; i++) {
        const ember_problem *problem = &g_array_index(verdict->problems, ember_problem, i);
        json_object_begin(json, NULL);
        json_text(json, "kind", problem_names[problem->kind]);
        json_text(json, "file", verdict->paths[problem->file]);
        json_count(json, "offset_bytes", problem->offset_bytes);
        json_text(json, "message", problem->message);
        json_object_end(json);
    }
    json_array_end(json);
    put_oddities(verdict, json);
    unseen_write_json(verdict->unseen, json);
    json_object_end(json);
    json_destroy(json);
}

bool check_print(const struct model *model, const char *name, char *const *paths, bool as_json)
{
    const struct verdict verdict = judge(model, name, paths);
    (as_json ? put_verdict : print_verdict)(&verdict);
    g_array_unref(verdict.problems);
    g_array_unref(verdict.unseen);
    return verdict.sound;
}
