#include "state/code.h"

#include "analysis/profile/changes.h"
#include "report/profile.h"
#include "state/view.h"

struct code_job {
    struct job job;
    struct profile_options options, other_options;
    bool *threads;
    bool shows_callers;
    struct callgraph_symbol callee;
    struct diagnosis *diagnosis; /* for lost time, or NULL */
    uint32_t finding;
    struct code_profile *profile;
};

static void code_profile_finish(void *data)
{
    struct code_profile *profile = data;

    profile_destroy(profile->time);
    profile_destroy(profile->other);
    callgraph_destroy(profile->lost);
    callgraph_destroy(profile->callers);
    g_free(profile->why_empty);
    g_free(profile->other_ns);
    g_clear_pointer(&profile->unseen, g_array_unref);
    g_clear_pointer(&profile->changes, g_array_unref);
    g_clear_pointer(&profile->other_loaded, loaded_trace_unref);
    loaded_trace_unref(profile->loaded);
}

struct code_profile *code_profile_ref(struct code_profile *profile)
{
    return g_atomic_rc_box_acquire(profile);
}

void code_profile_unref(struct code_profile *profile)
{
    g_atomic_rc_box_release_full(profile, code_profile_finish);
}

/* A function's `line` is its costliest, which differs from one profile to the next. */
static bool same_function(const struct callgraph_symbol *a, const struct callgraph_symbol *b)
{
    return g_str_equal(a->name, b->name) &&
           g_str_equal(line_label((ember_site_info){"", a->file, 0}).text,
                       line_label((ember_site_info){"", b->file, 0}).text);
}

static struct callgraph *lost_graph(const struct code_job *own)
{
    g_autoptr(GArray) stacks = g_array_new(FALSE, FALSE, sizeof(struct blamed_stack));

    for (uint32_t i = 0; i < own->diagnosis->findings.count; i++) {
        const GArray *more = own->diagnosis->findings.items[i].stacks;
        if (own->finding == NO_FINDING || own->finding == i)
            g_array_append_vals(stacks, more->data, more->len);
    }
    return callgraph_create(own->job.loaded->trace, stacks->data, stacks->len,
                            sizeof(struct blamed_stack));
}

/* Returns NULL if the function that is asked for is not in the graph. */
static struct callgraph *callers_graph(const struct code_job *own, const struct callgraph *graph)
{
    for (uint32_t i = 0; own->callee.name != NULL && i < graph->functions.count; i++) {
        if (same_function(&graph->functions.items[i], &own->callee))
            return callgraph_create_callers(graph, i);
    }
    return own->callee.name == NULL ? callgraph_create_callers(graph, NO_FUNCTION) : NULL;
}

static void describe(const struct code_job *own, struct code_profile *profile)
{
    const struct quantity time = units_time((double)profile->graph->total.time_ns);
    g_autofree char *subject = profile_subject(profile->time);

    profile->unseen = profile_unseen(profile->time);
    if (profile->lost == NULL)
        profile->subject = label_of("%s of %s", time.text, subject);
    else if (own->finding == NO_FINDING)
        profile->subject = label_of("%s lost to the findings", time.text);
    else
        profile->subject =
            label_of("%s lost to finding %u, %s", time.text, own->finding + 1,
                     cause_name(own->diagnosis->findings.items[own->finding].figures.cause));

    if (profile->graph->total.time_ns > 0 && own->shows_callers && profile->callers == NULL)
        profile->why_empty = g_strdup_printf("%s has no time here.", own->callee.name);
    else if (profile->graph->total.time_ns > 0)
        return;
    else if (!profile_is_possible(own->job.loaded->metadata, own->options.state))
        profile->why_empty = profile_why_empty(profile->time);
    else if (profile->lost != NULL)
        profile->why_empty = g_strdup("No samples show code to blame for this loss.");
    else
        profile->why_empty =
            g_strdup_printf("There is no %s in this range on these threads.", subject);
}

static bool compare(struct code_job *own, struct code_profile *profile, GError **error)
{
    profile->other = profile_create(profile->other_loaded->metadata, &own->other_options, error);
    if (profile->other == NULL)
        return false;

    const struct callgraph *other = profile->other->graph;
    struct callgraph *callers = own->shows_callers ? callers_graph(own, other) : NULL;
    profile->changes = profile->is_before ? function_changes(profile->graph, other)
                                          : function_changes(other, profile->graph);
    profile->other_ns =
        own->shows_callers && callers == NULL
            ? g_new0(int64_t, code_profile_drawn(profile)->nodes.count)
            : node_times_in(code_profile_drawn(profile), callers != NULL ? callers : other);
    callgraph_destroy(callers);
    return true;
}

static bool run(struct job *job, GError **error)
{
    struct code_job *own = (struct code_job *)job;
    struct code_profile *profile = own->profile;

    profile->time = profile_create(job->loaded->metadata, &own->options, error);
    if (profile->time == NULL)
        return false;
    profile->lost = own->diagnosis != NULL ? lost_graph(own) : NULL;
    profile->graph = profile->lost != NULL ? profile->lost : profile->time->graph;
    profile->callers = own->shows_callers ? callers_graph(own, profile->graph) : NULL;
    describe(own, profile);
    return profile->other_loaded == NULL || compare(own, profile, error);
}

/* The node of `graph` that has the longest start of the same chain of calls as a node of `old`. */
static uint32_t same_node(const struct callgraph *graph, const struct callgraph *old, uint32_t node)
{
    g_autoptr(GPtrArray) chain = g_ptr_array_new();
    uint32_t found = 0;

    for (; node != 0; node = old->nodes.items[node].parent)
        g_ptr_array_add(chain, &old->functions.items[old->nodes.items[node].function]);
    for (guint i = chain->len; i-- > 0;) {
        uint32_t child = graph->nodes.items[found].first_child;
        while (child != 0 &&
               !same_function(&graph->functions.items[graph->nodes.items[child].function],
                              chain->pdata[i]))
            child = graph->nodes.items[child].next_sibling;
        if (child == 0)
            break;
        found = child;
    }
    return found;
}

static void find_matches(struct code *code)
{
    g_clear_pointer(&code->matches, g_free);
    code->matched_ns = 0;
    if (code->sought == NULL || code->profile == NULL || code->profile->graph == NULL)
        return;

    const struct callgraph *graph = code->profile->graph;
    g_autofree bool *inside = g_new0(bool, graph->nodes.count);
    code->matches = g_new0(bool, graph->functions.count + 1);
    for (size_t i = 0; i < graph->functions.count; i++)
        code->matches[i] = code_symbol_matches(&graph->functions.items[i], code->sought);
    for (size_t i = 1; i < graph->nodes.count; i++) {
        const struct callgraph_node *node = &graph->nodes.items[i];
        inside[i] = inside[node->parent] || code->matches[node->function];
        if (inside[i] && !inside[node->parent])
            code->matched_ns = add_capped(code->matched_ns, (uint64_t)node->total_ns);
    }
}

static void finish(struct job *job, struct view *view)
{
    struct code_profile *profile = g_steal_pointer(&((struct code_job *)job)->profile);
    struct code *code = &view->code;

    if (job->error != NULL) {
        g_free(profile->why_empty);
        profile->why_empty = g_strdup(job->error->message);
    }
    if (code->top != 0)
        code->top = profile->why_empty == NULL
                        ? same_node(code_profile_drawn(profile), code_profile_drawn(code->profile),
                                    code->top)
                        : 0;
    g_clear_pointer(&code->profile, code_profile_unref);
    code->profile = profile;
    find_matches(code);
    panels_forget_sheet(view, PANEL_FUNCTIONS);
    view->source.is_outdated = true;
}

static void clear(struct job *job)
{
    struct code_job *own = (struct code_job *)job;

    g_free(own->threads);
    g_clear_pointer(&own->diagnosis, diagnosis_unref);
    g_clear_pointer(&own->profile, code_profile_unref);
}

static struct profile_options options_for(const struct view *view, const struct document *document,
                                          const struct job *job)
{
    const struct sampled_stacks *stacks = document->loaded->stacks;

    return (struct profile_options){.range = view_range(view, document),
                                    .state = view->code.kind == CODE_WAITING ? PROFILE_WAITING
                                                                             : PROFILE_RUNNING,
                                    .samples = stacks != NULL ? stacks->table : NULL,
                                    .progress = &job->progress};
}

/* The trace to compare with: the first, or the second for the first itself. Threads and findings
 * belong to one trace, so with those there is none. */
static const struct document *other_document(const struct view *view)
{
    const struct document *other = view->documents[view->active == 0 ? 1 : 0];

    return view_compares(view) && view->code.kind != CODE_LOST &&
                   view_document(view)->chosen == NULL &&
                   profile_is_possible(other->loaded->metadata, view->code.kind == CODE_WAITING
                                                                    ? PROFILE_WAITING
                                                                    : PROFILE_RUNNING)
               ? other
               : NULL;
}

static bool has_read_samples(const struct view *view, const struct document *document)
{
    return document->began_samples && view->jobs.slots[JOB_SAMPLES + document->number] == NULL;
}

void code_update(struct view *view)
{
    static const struct job_type type = {.doing = "Profiling",
                                         .size = sizeof(struct code_job),
                                         .run = run,
                                         .finish = finish,
                                         .fail = finish,
                                         .clear = clear};
    struct document *document = view_document(view);
    const struct document *other = other_document(view);
    struct code *code = &view->code;

    if (!code->is_outdated || !has_read_samples(view, document) ||
        (other != NULL && other->loaded->index != NULL && !has_read_samples(view, other)) ||
        (code->kind == CODE_LOST && view_diagnosis(view) == NULL))
        return;

    struct code_job *own = job_create(&type, document);
    own->profile = g_atomic_rc_box_new0(struct code_profile);
    own->profile->loaded = loaded_trace_ref(document->loaded);
    own->options = options_for(view, document, &own->job);
    if (document->chosen != NULL)
        own->options.threads = own->threads =
            g_memdup2(document->chosen, document->loaded->metadata->thread_count * sizeof(bool));
    if (other != NULL) {
        own->profile->other_loaded = loaded_trace_ref(other->loaded);
        own->profile->is_before = view->active == 0;
        own->other_options = options_for(view, other, &own->job);
    }
    own->shows_callers = code->shows_callers;
    own->callee = code->callee;
    own->diagnosis = code->kind == CODE_LOST ? diagnosis_ref(view_diagnosis(view)) : NULL;
    own->finding = view->finding;
    code->is_outdated = false;
    jobs_start(&view->jobs, JOB_PROFILE, &own->job);
}

bool code_is_ready(const struct view *view)
{
    return view->code.profile != NULL && !view->code.is_outdated &&
           view->jobs.slots[JOB_PROFILE] == NULL;
}

void code_forget(struct view *view)
{
    struct code *code = &view->code;

    jobs_cancel(&view->jobs, JOB_PROFILE);
    g_clear_pointer(&code->profile, code_profile_unref);
    g_clear_pointer(&code->matches, g_free);
    code->callee = (struct callgraph_symbol){0};
    code->top = 0;
    code->is_outdated = true;
}

void code_choose(struct view *view, enum code_kind kind)
{
    view->code.kind = kind;
    view->code.top = 0;
    view->code.is_outdated = true;
    view->panel_scroll = 0;
    panels_forget_sheet(view, PANEL_FUNCTIONS);
}

const struct callgraph_symbol *code_top_function(const struct code *code)
{
    const struct callgraph *graph = code_profile_drawn(code->profile);
    return &graph->functions.items[graph->nodes.items[code->top].function];
}

void code_flip(struct view *view)
{
    struct code *code = &view->code;

    code->shows_callers = !code->shows_callers;
    code->callee = code->shows_callers && code->top != 0 ? *code_top_function(code)
                                                         : (struct callgraph_symbol){0};
    code_choose(view, code->kind);
    panels_show(view, PANEL_FLAME);
}

void code_zoom(struct view *view, uint32_t node)
{
    struct code *code = &view->code;

    if (code->profile == NULL || code->profile->why_empty != NULL ||
        node >= code_profile_drawn(code->profile)->nodes.count)
        return;
    code->top = node;
    view->panel_scroll = 0;
    if (node == 0)
        return;
    const struct callgraph_symbol *function = code_top_function(code);
    if (!function->system && source_fits_beside(view))
        source_open(view, function_place(function), 0);
}

bool code_symbol_matches(const struct callgraph_symbol *function, const char *sought)
{
    return strcasestr(function->name, sought) != NULL ||
           path_matches(function->file[0] != '\0' ? function->file : function->module, sought);
}

void code_search(struct view *view, const char *text)
{
    g_free(view->code.sought);
    view->code.sought = text[0] != '\0' ? g_strdup(text) : NULL;
    find_matches(&view->code);
    panels_forget_sheet(view, PANEL_FUNCTIONS);
}
