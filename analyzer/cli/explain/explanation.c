#include "cli/explain/explanation.h"

void report_shares_json(struct json *json, const struct explanation *explanation)
{
    if (explanation->elapsed_ns == 0) {
        json_null(json, "useful");
        json_null(json, "losses");
        return;
    }
    json_number(json, "useful", explanation->useful);
    json_object_begin(json, "losses");
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        json_number(json, cause_name(cause), explanation->losses[cause]);
    json_object_end(json);
}

void report_findings_json(struct json *json, const struct explanation *explanation)
{
    const int64_t begin_ns = ember_trace_describe(explanation->metadata->trace)->begin_ns;
    json_array_begin(json, "findings");
    for (uint32_t i = 0; i < explanation->findings->len; i++) {
        const struct finding *finding = &g_array_index(explanation->findings, struct finding, i);
        json_object_begin(json, NULL);
        json_text(json, "cause", cause_name(finding->cause));
        json_number(json, "share", finding->share);
        report_site_json(json, explanation->metadata->trace, finding->site);
        if (finding->rank >= 0)
            json_integer(json, "rank", finding->rank);
        json_text(json, "reason", finding->reason);
        json_text(json, "evidence", finding->evidence);
        json_text(json, "advice", finding->advice);
        json_seconds(json, "predicted_elapsed_s", finding->predicted_ns);
        if (finding->worst.to_ns > finding->worst.from_ns) {
            json_seconds(json, "worst_from_s", finding->worst.from_ns - begin_ns);
            json_seconds(json, "worst_to_s", finding->worst.to_ns - begin_ns);
        }
        json_object_end(json);
    }
    json_array_end(json);
}

struct explanation *report_explain(const struct session *session, uint32_t cores,
                                   const struct explanation *baseline, GError **error)
{
    const struct explain_options options = {session->range, cores, baseline, command_progress()};
    struct explanation *explanation = explanation_create(session->metadata, &options, error);
    if (explanation != NULL)
        session_warn(session);
    else
        g_prefix_error(error, "%s: ", session->name);
    return explanation;
}
