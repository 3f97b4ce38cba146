/* emberline explain: where the cores' time went, and what to change. */
#include "analysis/explain/comparison.h"
#include "analysis/explain/place.h"
#include "base/units.h"
#include "cli/explain/explanation.h"

enum { MOST_FINDINGS_SHOWN = 6 };

/* A share that would be printed as 0.0%. */
#define INVISIBLE_SHARE 0.0005

static void print_finding(const struct explanation *explanation, uint32_t index)
{
    const struct finding *finding = &g_array_index(explanation->findings, struct finding, index);
    const ember_trace *trace = explanation->metadata->trace;
    g_autofree char *label = place_label(trace, finding->site, "");
    report_heading("%u. %s, %s%s%s", index + 1, cause_name(finding->cause),
                   units_share(finding->share).text, label[0] != '\0' ? ": " : "", label);
    if (index > 0)
        report_paragraph("   Why:   ", "%c%s.", g_ascii_toupper(finding->reason[0]),
                         finding->reason + 1);
    report_paragraph("   Seen:  ", "%s", finding->evidence);
    report_paragraph("   Try:   ", "%s", finding->advice);
    if (finding->cause != CAUSE_UNKNOWN && finding->predicted_ns > 0)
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
    const double capacity_ns = (double)explanation->cores * (double)explanation->elapsed_ns;
    printf("  %-11s%7s %8s  %s\n", name, units_share(share).text,
           units_time(share * capacity_ns).text, meaning);
}

static void print_shares(const struct explanation *explanation)
{
    report_heading("Where the time went: %u %s x %s%s", explanation->cores,
                   explanation->cores == 1 ? "core" : "cores",
                   units_time((double)explanation->elapsed_ns).text,
                   explanation->partial ? " (lower bounds: events are missing)" : "");
    print_share(explanation, "useful", explanation->useful, "the program's own work");
    bool shown[CAUSE_COUNT] = {0};
    for (uint32_t row = 0; row < CAUSE_COUNT; row++) {
        enum cause next = CAUSE_COUNT;
        for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
            if (!shown[cause] &&
                (next == CAUSE_COUNT || explanation->losses[cause] > explanation->losses[next]))
                next = cause;
        }
        shown[next] = true;
        if (explanation->losses[next] >= INVISIBLE_SHARE)
            print_share(explanation, cause_name(next), explanation->losses[next],
                        cause_meaning(next));
    }
}

static void print_text(const struct explanation *explanation)
{
    report_answer("%s", explanation->verdict);
    const uint32_t findings = explanation->findings->len;
    for (uint32_t i = 0; i < MIN(findings, (uint32_t)MOST_FINDINGS_SHOWN); i++)
        print_finding(explanation, i);
    if (findings > MOST_FINDINGS_SHOWN)
        printf("\n--json lists %u more.\n", findings - MOST_FINDINGS_SHOWN);
    if (explanation->elapsed_ns > 0)
        print_shares(explanation);
    if (explanation->notes->len > 0)
        report_heading("Notes");
    for (uint32_t i = 0; i < explanation->notes->len; i++)
        report_paragraph("  - ", "%s", (const char *)explanation->notes->pdata[i]);
}

static void print_json(const struct explanation *explanation)
{
    struct json *json = json_create(stdout, true);
    json_object_begin(json, NULL);
    json_text(json, "verdict", explanation->verdict);
    json_bool(json, "complete", !explanation->partial);
    json_count(json, "cores", explanation->cores);
    json_seconds(json, "elapsed_s", explanation->elapsed_ns);
    report_shares_json(json, explanation);
    report_findings_json(json, explanation);
    json_array_begin(json, "notes");
    for (uint32_t i = 0; i < explanation->notes->len; i++)
        json_text(json, NULL, explanation->notes->pdata[i]);
    json_array_end(json);
    json_object_end(json);
    json_destroy(json);
}

/* A time means another part of a run that goes at another speed, but a mark does not. */
static bool is_time(const char *bound)
{
    int64_t ns = 0;
    return bound != NULL && units_parse_time(bound, &ns, NULL);
}

static bool explain(const struct command_line *line, const char *baseline_path, GError **error)
{
    if (line->operand_count == 0)
        return error_set(error, ERROR_USAGE, "name a trace to explain");
    if (baseline_path != NULL && (is_time(line->from) || is_time(line->to)))
        return error_set(error, ERROR_USAGE,
                         "with --baseline, give --from and --to as marks, so that they mean the "
                         "same work in both traces");

    struct session session = {0}, base = {0};
    struct explanation *explanation = NULL, *baseline = NULL;
    if (!session_open(&session, (const char *const *)line->operands, line->from, line->to, error))
        goto done;
    if (baseline_path != NULL &&
        (!session_open(&base, (const char *[]){baseline_path, NULL}, line->from, line->to, error) ||
         (baseline = report_explain(&base, 0, NULL, error)) == NULL))
        goto done;
    if (baseline != NULL && baseline->partial)
        command_warn("%s lacks some of its work, so it cannot serve as a baseline", base.name);
    explanation = report_explain(&session, line->cores,
                                 baseline && !baseline->partial ? baseline : NULL, error);
    if (explanation == NULL)
        goto done;
    if (baseline != NULL && !runs_look_alike(baseline, explanation))
        command_warn("%s and %s look like different programs, and then inflation means nothing",
                     session.name, base.name);
    (line->json ? print_json : print_text)(explanation);
done:;
    const bool printed = explanation != NULL;
    explanation_destroy(explanation);
    explanation_destroy(baseline);
    session_close(&session);
    session_close(&base);
    return printed;
}

static int run(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *baseline = NULL;
    const GOptionEntry options[] = {
        {"baseline", 0, 0, G_OPTION_ARG_FILENAME, &baseline,
         "The same work on one thread, to find inflation", "TRACE"},
        {0},
    };
    struct command_line line = {0};
    const bool done = command_parse(command, argc, argv, OPTION_JSON | OPTION_RANGE | OPTION_CORES,
                                    options, &line, error) &&
                      explain(&line, baseline, error);
    command_line_finish(&line);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command explain_command = {
    .name = "explain",
    .arguments = "TRACE...",
    .job = "Say where the cores' time went, and what to change",
    .examples = "  emberline explain trace.ember\n"
                "  emberline explain all.ember --baseline one.ember\n",
    .run = run,
};
