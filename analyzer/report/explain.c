#include "report/explain.h"

#include "base/units.h"
#include "report/commands.h"
#include "report/failure.h"
#include "report/layout.h"
#include "report/place.h"
#include "report/unseen.h"

enum { MOST_FINDINGS_SHOWN = 6 };

/* A share that would be printed as 0.0%. */
#define INVISIBLE_SHARE 0.0005

static const char *const cause_meanings[CAUSE_COUNT] = {
    [CAUSE_SERIAL] = "one thread works outside any parallel work",
    [CAUSE_IMBALANCE] = "the shares of a parallel step are uneven",
    [CAUSE_DEPENDENCY] = "work waits for other work to end",
    [CAUSE_BRAKING] = "a late tail that a better order would hide",
    [CAUSE_CONTENTION] = "a thread waits for a lock that another holds",
    [CAUSE_OVERHEAD] = "spawning and scheduling take time",
    [CAUSE_GC] = "a garbage collection runs",
    [CAUSE_IO] = "a thread sleeps or waits for the outside world",
    [CAUSE_PREEMPTED] = "a thread could run, but has no CPU",
    [CAUSE_INFLATION] = "the same work takes longer beside other threads",
    [CAUSE_PAGING] = "memory is given back, and faulted in again",
    [CAUSE_TRACING] = "the recorder takes the time",
    [CAUSE_UNKNOWN] = "the trace does not say",
};

char *explain_largest_loss(const struct explanation *explanation)
{
    if (explanation->elapsed_ns == 0)
        return g_strdup("No time passes in this trace, so there is nothing to explain.");
    g_autofree char *cores = explanation->cores == 1
                                 ? g_strdup("one core's")
                                 : g_strdup_printf("%u cores'", explanation->cores);
    if (explanation->findings->len == 0 && explanation->cores > 1 &&
        explanation->samples->running_count == 0 &&
        !metadata_holds(explanation->metadata, HOLDS_TASKS | HOLDS_WAITS))
        return g_strdup_printf("No loss can be seen: the threads ran for %s of the %s time, but "
                               "the trace does not show what they ran.",
                               units_share(explanation->useful).text, cores);
    if (explanation->findings->len == 0)
        return g_strdup_printf("Nothing is worth fixing%s%s: %s of the %s time is useful work.",
                               explanation->cores == 1 ? " on one core" : "",
                               explanation->partial ? " in the part that was recorded" : "",
                               units_share(explanation->useful).text, cores);
    const struct finding *first = &g_array_index(explanation->findings, struct finding, 0);
    g_autofree char *reason = finding_reason(explanation, first);
    return g_strdup_printf(
        "%s%s of the %s time is %s because %s.",
        explanation->never_parallel ? "The program never ran two threads at once. " : "",
        units_share(first->share).text, cores,
        first->cause == CAUSE_UNKNOWN ? "unexplained" : "lost", reason);
}

char *explain_verdict(const struct explanation *explanation)
{
    g_autofree char *failure = failure_of_program(explanation->metadata);
    g_autofree char *loss = explain_largest_loss(explanation);
    return failure != NULL ? g_strjoin(" ", failure, loss, NULL) : g_steal_pointer(&loss);
}

static void print_finding(const struct explanation *explanation, uint32_t index)
{
    const struct finding *finding = &g_array_index(explanation->findings, struct finding, index);
    const ember_trace *trace = explanation->metadata->trace;
    g_autofree char *label = loss_blames_command(finding->kind)
                                 ? finding_command_label(explanation, finding)
                                 : place_info_label(&finding->place);
    g_autofree char *reason = finding_reason(explanation, finding);
    g_autofree char *evidence = finding_evidence(explanation, finding);
    g_autofree char *advice = finding_advice(explanation, finding);
    report_heading("%u. %s, %s%s%s", index + 1, cause_name(finding->cause),
                   units_share(finding->share).text, label != NULL ? ": " : "",
                   label != NULL ? label : "");
    finding_print_code(explanation, finding);
    if (index > 0) /* the verdict has given the first one's reason */
        report_paragraph("   Why:   ", "%c%s.", g_ascii_toupper(reason[0]), reason + 1);
    report_paragraph("   Seen:  ", "%s", evidence);
    report_paragraph("   Try:   ", "%s", advice);
    if (finding->predicted_ns > 0)
        report_paragraph(
            "   Gain:  ", "Without this loss the run would take %s, not %s: %.2f times as fast.",
            units_time((double)finding->predicted_ns).text,
            units_time((double)explanation->elapsed_ns).text,
            (double)explanation->elapsed_ns / (double)finding->predicted_ns);
    const int64_t begin_ns = ember_trace_describe(trace)->begin_ns;
    if (finding->worst.to_ns > finding->worst.from_ns)
        report_paragraph("   Worst: ", "For %s, from %s on the timeline.",
                         units_time((double)(finding->worst.to_ns - finding->worst.from_ns)).text,
                         units_time((double)(finding->worst.from_ns - begin_ns)).text);
}

static void print_share(const struct explanation *explanation, const char *name, double share,
                        const char *meaning)
{
    printf("  %-11s%7s %8s  %s\n", name, units_share(share).text,
           units_time(share * explanation_capacity_ns(explanation)).text, meaning);
}

static void print_shares(const struct explanation *explanation)
{
    report_heading("Where the time went: %u %s x %s%s", explanation->cores,
                   explanation->cores == 1 ? "core" : "cores",
                   units_time((double)explanation->elapsed_ns).text,
                   explanation->partial ? " (lower bounds: events are missing)" : "");
    print_share(explanation, "useful", explanation->useful, "the program's own work");
    enum cause order[CAUSE_COUNT];
    explanation_rank_causes(explanation, order);
    for (size_t i = 0; i < CAUSE_COUNT && explanation->losses[order[i]] >= INVISIBLE_SHARE; i++)
        print_share(explanation, cause_name(order[i]), explanation->losses[order[i]],
                    cause_meanings[order[i]]);
}

void explain_print(const struct explanation *explanation)
{
    g_autofree char *verdict = explain_verdict(explanation);
    report_answer("%s", verdict);
    const uint32_t findings = explanation->findings->len;
    for (uint32_t i = 0; i < MIN(findings, (uint32_t)MOST_FINDINGS_SHOWN); i++)
        print_finding(explanation, i);
    if (findings > MOST_FINDINGS_SHOWN)
        printf("\n--json lists %u more.\n", findings - MOST_FINDINGS_SHOWN);
    if (explanation->elapsed_ns > 0)
        print_shares(explanation);
    g_autoptr(GPtrArray) notes = explain_notes(explanation);
    if (notes->len > 0)
        report_heading("Notes");
    for (uint32_t i = 0; i < notes->len; i++)
        report_paragraph("  - ", "%s", (const char *)notes->pdata[i]);
}

static void write_culprit(const struct trace_metadata *metadata, const struct finding *finding,
                          struct json *json)
{
    const char *command = metadata->processes[finding->process].command;
    json_text(json, "command", command[0] != '\0' ? command : NULL);
    if (finding->worst.to_ns > finding->worst.from_ns)
        json_count(json, "thread", ember_trace_thread(metadata->trace, finding->worst_thread)->id);
    else
        json_null(json, "thread");
}

static void write_code(const struct finding *finding, struct json *json)
{
    json_array_begin(json, "code");
    for (uint32_t i = 0; i < finding->code_count; i++) {
        json_object_begin(json, NULL);
        place_write_info(json, &finding->code[i].place);
        json_number(json, "share", finding->code[i].share);
        json_object_end(json);
    }
    json_array_end(json);
}

static void write_callers(const struct explanation *explanation, const struct finding *finding,
                          struct json *json)
{
    json_array_begin(json, "callers");
    ember_site_info caller;
    for (uint32_t stack = finding->user_stack;
         samples_next_caller(explanation->samples, &stack, &caller);) {
        json_object_begin(json, NULL);
        place_write_info(json, &caller);
        json_object_end(json);
    }
    json_array_end(json);
}

static void write_finding(const struct explanation *explanation, const struct finding *finding,
                          struct json *json)
{
    const int64_t begin_ns = ember_trace_describe(explanation->metadata->trace)->begin_ns;
    g_autofree char *reason = finding_reason(explanation, finding);
    g_autofree char *evidence = finding_evidence(explanation, finding);
    g_autofree char *advice = finding_advice(explanation, finding);
    json_object_begin(json, NULL);
    json_text(json, "cause", cause_name(finding->cause));
    json_text(json, "kind", loss_kind_name(finding->kind));
    json_number(json, "share", finding->share);
    place_write_info(json, &finding->place);
    write_culprit(explanation->metadata, finding, json);
    write_code(finding, json);
    write_callers(explanation, finding, json);
    if (finding->rank >= 0)
        json_integer(json, "rank", finding->rank);
    json_text(json, "reason", reason);
    json_text(json, "evidence", evidence);
    json_text(json, "advice", advice);
    json_seconds(json, "predicted_elapsed_s", finding->predicted_ns);
    if (finding->worst.to_ns > finding->worst.from_ns) {
        json_seconds(json, "worst_from_s", finding->worst.from_ns - begin_ns);
        json_seconds(json, "worst_to_s", finding->worst.to_ns - begin_ns);
    }
    json_object_end(json);
}

void explain_write_figures(const struct explanation *explanation, struct json *json)
{
    if (explanation->elapsed_ns == 0) {
        json_null(json, "useful");
        json_null(json, "losses");
    } else {
        json_number(json, "useful", explanation->useful);
        json_object_begin(json, "losses");
        for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
            json_number(json, cause_name(cause), explanation->losses[cause]);
        json_object_end(json);
    }
    json_array_begin(json, "findings");
    for (uint32_t i = 0; i < explanation->findings->len; i++)
        write_finding(explanation, &g_array_index(explanation->findings, struct finding, i), json);
    json_array_end(json);
}

void explain_print_json(const struct explanation *explanation)
{
    g_autofree char *verdict = explain_verdict(explanation);
    g_autoptr(GPtrArray) notes = explain_notes(explanation);
    g_autoptr(GArray) unseen = explain_unseen(explanation);
    struct json *json = json_create(stdout, true);
    json_object_begin(json, NULL);
    json_text(json, "verdict", verdict);
    json_bool(json, "complete", !explanation->partial);
    json_count(json, "cores", explanation->cores);
    json_seconds(json, "elapsed_s", explanation->elapsed_ns);
    explain_write_figures(explanation, json);
    json_array_begin(json, "notes");
    for (uint32_t i = 0; i < notes->len; i++)
        json_text(json, NULL, notes->pdata[i]);
    json_array_end(json);
    unseen_write_json(unseen, json);
    json_object_end(json);
    json_destroy(json);
}
