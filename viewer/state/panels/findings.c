/* The Findings panel, which shows what `emberline explain` says. */
#include "report/explain.h"
#include "runtimes/runtime.h"
#include "state/panels/parts.h"

static void add_share(struct sheet *sheet, const char *name, double share, uint32_t colour)
{
    struct sheet_row *row = sheet_row(sheet, name, units_share(share).text);
    row->share = share;
    row->colour = colour;
}

static void add_finding(struct sheet *sheet, const struct explanation *explanation,
                        const struct finding *finding)
{
    const struct label line = line_label(finding->place);
    const struct label gain =
        label_of(" Without it: %s.", units_time((double)finding->predicted_ns).text);
    g_autofree char *evidence = finding_evidence(explanation, finding);
    g_autofree char *advice = finding_advice(explanation, finding);
    const struct label title = label_of(
        "%s %s%s%s.%s", units_share(finding->share).text, cause_name(finding->cause),
        line.text[0] != '\0' ? " at " : "", line.text, finding->predicted_ns >= 0 ? gain.text : "");
    struct sheet_row *row = sheet_row(sheet, title.text, evidence, advice);

    if (finding->worst.to_ns > finding->worst.from_ns)
        row->target =
            target_time(finding->worst.from_ns, finding->worst.to_ns, finding->worst_thread);
}

bool make_findings(struct job *job, GError **error)
{
    struct panel_job *panel_job = (struct panel_job *)job;
    const struct explain_options options = {.range = panel_job->range,
                                            .frame_rules = runtimes_frame_rule,
                                            .judge_samples = runtimes_judge_samples,
                                            .progress = &job->progress};
    struct explanation *explanation = explanation_create(job->loaded->metadata, &options, error);

    if (explanation == NULL)
        return false;
    struct sheet *sheet = panel_job->sheets[PANEL_FINDINGS] = sheet_create();
    sheet_section(sheet, SECTION_TABLE, "The cores' time", "lr", NULL);
    add_share(sheet, "useful", explanation->useful, STATE_RUNNING);
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (explanation->losses[cause] >= 0.0005)
            add_share(sheet, cause_name(cause), explanation->losses[cause], COLOUR_ACCENT);
    }

    sheet_section(sheet, SECTION_PROSE, "", "", NULL);
    g_autofree char *verdict = explain_verdict(explanation);
    g_autoptr(GPtrArray) notes = explain_notes(explanation);
    sheet_row(sheet, verdict);
    for (guint i = 0; i < explanation->findings->len; i++)
        add_finding(sheet, explanation, &g_array_index(explanation->findings, struct finding, i));
    for (guint i = 0; i < notes->len; i++)
        sheet_row(sheet, "", notes->pdata[i]);
    explanation_destroy(explanation);
    return true;
}
