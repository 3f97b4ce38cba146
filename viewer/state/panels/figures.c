/* The Summary, Threads and Call sites panels. */
#include "report/unseen.h"
#include "state/panels/parts.h"

/* A site's longest task and longest span, which a click on its row goes to. */
struct longest {
    struct target target[2]; /* by is_span */
    int64_t ns[2];
};

struct longest_finder {
    struct range range;
    GArray *longest_by_site; /* by site */
    struct task_map waits;   /* of struct longest_wait, by reason and site */
};

static void offer(struct longest_finder *finder, uint32_t site, bool is_span, int64_t ns,
                  struct target target)
{
    if (site >= finder->longest_by_site->len)
        g_array_set_size(finder->longest_by_site, site + 1);
    struct longest *longest = &g_array_index(finder->longest_by_site, struct longest, site);
    if (ns > longest->ns[is_span]) {
        longest->ns[is_span] = ns;
        longest->target[is_span] = target;
    }
}

static void offer_span(struct longest_finder *finder, uint64_t site, int64_t from_ns, int64_t to_ns,
                       uint32_t thread)
{
    offer(finder, (uint32_t)site, true, range_overlap_ns(&finder->range, from_ns, to_ns),
          target_time(from_ns, to_ns, thread));
}

static void on_task(void *finder, const struct task *task)
{
    if (task->ran_in_range)
        offer(finder, task->site, false, task->own_ns, target_task(task->process, task->id));
}

static void on_closed(void *user, const struct thread_state *thread, const struct activity *closed)
{
    struct longest_finder *finder = user;

    if (closed->kind == ACTIVITY_WAIT) {
        struct longest_wait *longest = task_map_get(&finder->waits, closed->variety, closed->site);
        if (closed->waited_ns > longest->waited_ns)
            *longest = (struct longest_wait){
                closed->waited_ns, target_time(closed->begin_ns, closed->end_ns, thread->index)};
    }
    if (closed->kind == ACTIVITY_SPAN)
        offer_span(finder, closed->site, closed->begin_ns, closed->end_ns, thread->index);
}

static void on_stretch(void *finder, const struct thread_state *thread G_GNUC_UNUSED,
                       const struct change *change)
{
    const struct activity *stretch = change->activity;
    offer_span(finder, stretch->site, stretch->begin_ns, stretch->end_ns, INDEX_NONE);
}

static void add_phases(struct sheet *sheet, const struct summary *summary)
{
    static const char *const names[PHASE_COUNT] = {"INIT", "MUT", "GC", "EXIT"};
    const bool has_cpu = summary->cpu_ns != UNKNOWN;

    sheet_section(sheet, SECTION_TABLE, "Time", has_cpu ? "lrr" : "lr",
                  CELLS("", "elapsed", has_cpu ? "CPU" : NULL));
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        sheet_row(sheet, names[phase], known_time(summary->phase_ns[phase]).text,
                  has_cpu ? known_time(summary->phase_cpu_ns[phase]).text : NULL);
    sheet_row(sheet, "Total", known_time(summary->elapsed_ns).text,
              has_cpu ? known_time(summary->cpu_ns).text : NULL);
}

static void add_states(struct sheet *sheet, const struct model *model)
{
    double ns[STATE_COUNT] = {0}, all_ns = 0;

    for (uint32_t i = 0; i < model->thread_count; i++) {
        for (enum state state = 0; state < STATE_COUNT; state++) {
            ns[state] += (double)model->threads[i].state_ns[state];
            all_ns += (double)model->threads[i].state_ns[state];
        }
    }
    sheet_section(sheet, SECTION_TABLE, "The threads' time", "lrr", CELLS("", "time", "share"));
    for (enum state state = 0; state < STATE_COUNT; state++) {
        if (ns[state] == 0)
            continue;
        struct sheet_row *row =
            sheet_row(sheet, state == STATE_GC ? "GC, or waiting for it" : colour_meaning(state),
                      units_time(ns[state]).text, units_share(ns[state] / all_ns).text);
        row->share = ns[state] / all_ns;
        row->colour = state == STATE_IDLE ? COLOUR_FAINT : state;
    }
}

static void add_unseen(struct sheet *sheet, const struct trace_metadata *metadata)
{
    g_autoptr(GArray) unseen = unseen_list(metadata);

    if (unseen->len > 0)
        sheet_section(sheet, SECTION_PROSE, "What this trace cannot show", "", NULL);
    for (guint i = 0; i < unseen->len; i++) {
        g_autofree char *text = unseen_text(&g_array_index(unseen, struct unseen, i));
        sheet_row(sheet, "", text);
    }
}

static struct sheet *make_summary(const struct loaded_trace *loaded, const struct summary *summary)
{
    const struct model *model = summary->model;
    const double offered_ns = (double)summary->elapsed_ns * model->cores;
    struct sheet *sheet = sheet_create();

    sheet_section(sheet, SECTION_TABLE, "Run", "lr", NULL);
    sheet_row(sheet, "elapsed", known_time(summary->elapsed_ns).text);
    sheet_row(sheet, "cores", units_count(model->cores).text);
    sheet_row(sheet, "work", known_time(summary->work_ns).text);
    if (offered_ns > 0 && summary->work_ns != UNKNOWN)
        sheet_row(sheet, "work / (cores × elapsed)",
                  units_share((double)summary->work_ns / offered_ns).text);
    sheet_row(sheet, "events", units_count(summary->events).text);
    if (model->lost_events > 0)
        sheet_row(sheet, "lost events", units_count(model->lost_events).text);
    add_phases(sheet, summary);
    add_states(sheet, model);
    if (summary->sparks.created + summary->sparks.inherited > 0)
        add_fates(sheet, &summary->sparks);
    add_unseen(sheet, loaded->metadata);
    return sheet;
}

static void add_blocked(struct sheet *sheet, const struct loaded_trace *loaded,
                        const struct summary *summary)
{
    sheet_section(sheet, SECTION_TABLE, "", "lrrrl",
                  CELLS("threads and tasks that stop", "running", "ready", "blocked", "mostly on"));
    for (uint32_t i = 0; i < MIN(summary->blocked_count, MOST_ROWS); i++) {
        const struct summary_blocked *row = &summary->blocked[i];
        uint32_t most = 0;

        for (uint32_t reason = 1; reason < REASON_COUNT; reason++)
            most = row->blocked_ns[reason] > row->blocked_ns[most] ? reason : most;
        sheet_row(sheet, site_name(*ember_trace_site(loaded->trace, row->site)).text,
                  units_time(row->running_ns).text, units_time(row->ready_ns).text,
                  units_time(summary_blocked_ns(row)).text,
                  row->blocked_ns[most] > 0 ? reason_label(most).text : "");
    }
    add_more_row(sheet, summary->blocked_count, MOST_ROWS);
}

static struct sheet *make_threads(const struct loaded_trace *loaded, const struct summary *summary)
{
    const struct model *model = summary->model;
    struct sheet *sheet = sheet_create();
    uint32_t count = 0;

    sheet_section(sheet, SECTION_TABLE, "", "lrrrrrrrrrr",
                  CELLS("thread", "running", "overhead", "idle", "waiting", "GC", "no core", "CPU",
                        "tasks", "steals", "preemptions"));
    for (uint32_t i = 0; i < model->thread_count; i++) {
        const struct model_thread *thread = &model->threads[i];
        const int64_t *ns = thread->state_ns;
        if (!model_thread_is_shown(model, i) || count++ >= MOST_ROWS)
            continue;
        struct sheet_row *row = sheet_row(
            sheet, thread_label(loaded, i).text, known_time(ns[STATE_RUNNING]).text,
            known_time(ns[STATE_OVERHEAD]).text, known_time(ns[STATE_IDLE]).text,
            known_time(ns[STATE_WAITING]).text, known_time(ns[STATE_GC]).text,
            known_time(ns[STATE_PREEMPTED]).text, known_time(summary->threads[i].cpu_ns).text,
            known_count(summary->has_tasks ? (int64_t)thread->tasks : UNKNOWN).text,
            known_count(summary->has_tasks ? (int64_t)thread->steals : UNKNOWN).text,
            known_count(summary->threads[i].involuntary_switches).text);
        row->share = (double)ns[STATE_RUNNING] / (double)MAX(summary->elapsed_ns, 1);
        row->colour = STATE_RUNNING;
        row->target = target_time(thread->life.from_ns, thread->life.to_ns, i);
    }
    add_more_row(sheet, count, MOST_ROWS);
    if (summary->blocked_count > 0)
        add_blocked(sheet, loaded, summary);
    return sheet;
}

static struct sheet *make_sites(const struct loaded_trace *loaded, const struct summary *summary,
                                const GArray *longest_by_site)
{
    const uint32_t count = MIN(summary->site_count, MOST_ROWS);
    struct sheet *sheet = sheet_create();

    if (count == 0) {
        sheet_note(sheet, "No task or span ran here.");
        return sheet;
    }
    sheet_section(sheet, SECTION_TABLE, "", "lllrrrrrr",
                  CELLS("site", "line", "of", "count", "total", "p50", "p90", "p99", "max"));
    for (uint32_t i = 0; i < count; i++) {
        const struct summary_site *site = &summary->sites[i];
        const struct histogram *times = site->times;
        const ember_site_info info = *ember_trace_site(loaded->trace, site->number);
        struct sheet_row *row = sheet_row(
            sheet, site_name(info).text, line_label(info).text, site->is_span ? "spans" : "tasks",
            units_count(times->count).text, units_time(times->total).text,
            known_time(histogram_percentile(times, 50)).text,
            known_time(histogram_percentile(times, 90)).text,
            known_time(histogram_percentile(times, 99)).text, known_time(times->max).text);
        if (site->number < longest_by_site->len)
            row->target =
                g_array_index(longest_by_site, struct longest, site->number).target[site->is_span];
        row->target.page = i + 1;
        row->target.place = info;
        row->highlighted = i == 0;
    }
    add_more_row(sheet, summary->site_count, count);

    for (uint32_t i = 0; i < count; i++) {
        const struct summary_site *site = &summary->sites[i];
        add_histogram(sheet, site_name(*ember_trace_site(loaded->trace, site->number)).text,
                      site->times, site->is_span ? "spans" : "tasks", COLOUR_LEVEL)
            ->page = i + 1;
    }
    sheet->page = 1;
    return sheet;
}

bool make_figures(struct job *job, GError **error)
{
    struct panel_job *panel_job = (struct panel_job *)job;
    g_autoptr(GArray) longest_by_site = g_array_new(FALSE, TRUE, sizeof(struct longest));
    struct longest_finder finder = {.range = panel_job->range, .longest_by_site = longest_by_site};
    const struct observer observer = {.user = &finder,
                                      .wants = CHANGE_BIT(STRETCH),
                                      .change = on_stretch,
                                      .closed = on_closed,
                                      .retired = on_task};
    const struct model_options options = {.range = panel_job->range,
                                          .observers = &observer,
                                          .observer_count = 1,
                                          .progress = &job->progress};

    task_map_init(&finder.waits, sizeof(struct longest_wait));
    struct summary *summary = summary_create(job->loaded->metadata, &options, error);
    if (summary != NULL)
        panel_job->sheets[PANEL_WAITS] = make_waits(panel_job, summary, &finder.waits);
    task_map_finish(&finder.waits);
    if (summary == NULL)
        return false;
    panel_job->sheets[PANEL_SUMMARY] = make_summary(job->loaded, summary);
    panel_job->sheets[PANEL_THREADS] = make_threads(job->loaded, summary);
    panel_job->sheets[PANEL_SITES] = make_sites(job->loaded, summary, longest_by_site);
    panel_job->sheets[PANEL_SPARKS] = make_sparks(job->loaded->metadata, summary);
    panel_job->sheets[PANEL_GC] = make_gc(summary);
    summary_destroy(summary);
    return true;
}
