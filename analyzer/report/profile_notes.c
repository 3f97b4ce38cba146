/* What a profile covers, why it may be empty, and what it cannot show. */
#include "report/profile.h"

#include <math.h>

#include "base/escape.h"
#include "base/units.h"
#include "report/unseen.h"

/* With fewer samples than this, a share may be off by five points. */
enum { ENOUGH_SAMPLES = 400 };

#define NOTABLE_BROKEN_SHARE 0.01
#define LEAST_COVERED_SHARE 0.8

char *profile_subject(const struct profile *profile)
{
    const struct profile_options *options = &profile->options;
    GString *text =
        g_string_new(options->state == PROFILE_RUNNING ? "running time" : "waiting time");
    if (options->inside != NULL) {
        g_autofree char *inside = escape_for_display(options->inside);
        g_string_append_printf(text, " in '%s'", inside);
    }
    if (options->by_cause)
        g_string_append_printf(text, " behind the %s loss", cause_name(options->cause));
    return g_string_free(text, FALSE);
}

static bool has_samples(const struct profile *profile)
{
    return profile_is_possible(profile->metadata, PROFILE_RUNNING);
}

static bool is_filtered(const struct profile *profile)
{
    return profile->options.by_cause || profile->options.inside != NULL;
}

/* For a trace that has no samples at all. */
static struct unseen why_no_samples(const struct profile *profile)
{
    const struct sampling *sampling = &profile->sampling;
    if (sampling->sources != NULL)
        return (struct unseen){
            .what = "The trace has no stack samples, as the program ended before one was due.",
            .advice = "Record a longer run, or take more with `emberline record --samples 1000`."};
    if (sampling->was_off)
        return (struct unseen){
            .what = "The trace has no stack samples, as they were turned off.",
            .advice = "Record again without `--samples off` or EMBERLINE_SAMPLES=off, and with "
                      "`samples` in EMBERLINE_EVENTS if that is set."};
    return (struct unseen){
        .what = "The trace has no stack samples. The run was too short for one, sampling was "
                "refused, or it did not come from today's `emberline record`.",
        .advice =
            "Record with `emberline record -- PROGRAM`, which takes them by default; "
            "`--samples RATE` takes more. EMBERLINE_TRACE alone and GHC's +RTS -l give none."};
}

char *profile_why_empty(const struct profile *profile)
{
    if (!profile_is_possible(profile->metadata, profile->options.state)) {
        const struct unseen why = why_no_samples(profile);
        return unseen_text(&why);
    }
    g_autofree char *subject = profile_subject(profile);
    const bool is_whole = range_is_whole(&profile->options.range, profile->metadata->trace);
    return g_strdup_printf(
        "%s has no %s. %s", is_whole ? "The trace" : "This range", subject,
        profile->options.by_cause         ? "`emberline explain` lists the causes that cost any."
        : profile->options.inside != NULL ? "`--by site` lists the tasks, regions and spans."
        : profile->options.state == PROFILE_RUNNING ? "Try `--state waiting`."
                                                    : "Try `--state running`.");
}

static void add_broken(GArray *list, const struct profile *profile)
{
    const struct callgraph *graph = profile->graph;
    const double share = (double)graph->broken.time_ns / (double)MAX(graph->total.time_ns, 1);
    if (share < NOTABLE_BROKEN_SHARE)
        return;
    g_autofree char *what = g_strdup_printf("%s of the time has a stack that is broken or missing, "
                                            "so callers' totals are lower bounds.",
                                            units_share(share).text);
    unseen_list_add(list, what, NULL, false);
}

static void add_few_samples(GArray *list, const struct profile *profile)
{
    const struct weight *total = &profile->graph->total;
    if (total->samples > 0 && total->samples < ENOUGH_SAMPLES) {
        /* Two standard errors of a share of one half. */
        g_autofree char *what =
            g_strdup_printf("With so few samples, a share may be off by %.0f points.",
                            MIN(100 / sqrt((double)total->samples), 100));
        unseen_list_add(list, what, "Record a longer run, or raise `--samples`.", false);
    }
    if (!is_filtered(profile) &&
        (double)total->time_ns < LEAST_COVERED_SHARE * (double)profile->on_cpu_ns) {
        g_autofree char *what = g_strdup_printf(
            "The samples stand for only %s of the %s that threads ran, and the rest has no stacks.",
            units_time((double)total->time_ns).text, units_time((double)profile->on_cpu_ns).text);
        unseen_list_add(list, what, "If the threads are short-lived, raise `--samples`.", false);
    }
}

GArray *profile_unseen(const struct profile *profile)
{
    GArray *list = unseen_list(profile->metadata);
    const bool is_running = profile->options.state == PROFILE_RUNNING;
    if (!has_samples(profile)) {
        const struct unseen why = why_no_samples(profile);
        unseen_list_add(list, why.what, why.advice, false);
    } else if (is_running) {
        add_few_samples(list, profile);
    }
    add_broken(list, profile);
    return list;
}
