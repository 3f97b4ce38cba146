#include "analysis/graph/jobs.h"

#include <string.h>

#include "base/heap.h"

enum {
    /* A launcher takes a moment to fill a slot, so only a longer gap shows that nothing was ready.
     * That is a part of the build's time, within these bounds. */
    LEAST_GAP_NS = 25000000,
    SURE_GAP_NS = 1000000000,
    GAPS_A_BUILD = 50,
};

/* A job ran alone if the others took less than this share of its time beside it. */
#define COMPANY_SHARE 0.05

/* One build's jobs, as they are gone through in the order in which they began. */
struct sweep {
    struct jobs *jobs;
    struct parallel_build *build;
    int64_t gap_ns;
    int64_t now_ns;
    double worked_ns; /* by all the jobs, so far */
    struct heap running;
    struct job *last_ending, *last_ended;
    int64_t free_since_ns; /* a slot has been free; or INT64_MAX */
    int64_t gap_end_ns;    /* of the latest long gap */
    struct job *gap_ender; /* the job that had ended last by then, or NULL */
    GHashTable *makers;    /* of ended jobs, by the names or the stems of their files */
    GHashTable *shapes;    /* of the jobs so far */
};

static int64_t length_ns(struct interval interval)
{
    return interval.to_ns - interval.from_ns;
}

static uint32_t index_of(const struct jobs *jobs, const struct job *job)
{
    return (uint32_t)(job - jobs_at(jobs, 0));
}

/* "solver" for "src/solver.cc", or NULL if the word does not look like the name of a file. */
static char *stem_of(const char *word)
{
    const char *const slash = strrchr(word, '/');
    const char *const base = slash != NULL ? slash + 1 : word;
    const char *const dot = strchr(base, '.');
    if (dot == NULL ? slash == NULL || *base == '\0' : dot == base || !g_ascii_isalpha(dot[1]))
        return NULL;
    return g_strndup(base, strcspn(base, "."));
}

static const struct command_words *line_of(const struct jobs *jobs, const struct job *job)
{
    return &jobs->commands->items[job->principal].line;
}

/* A job made what follows -o. Without that, it may have made any file that only it names, or one
 * with the same stem. */
static void note_files(const struct sweep *sweep, struct job *job)
{
    static const char *const make_nothing[] = {"echo", "printf", "mkdir", "rm", "test", NULL};
    const struct command_words *line = line_of(sweep->jobs, job);
    if (g_strv_contains(make_nothing, line->program))
        return;
    for (uint32_t i = 0; i < line->word_count; i++) {
        if (line->words[i].role == WORD_OUTPUT) {
            g_hash_table_insert(sweep->makers, g_strdup(line->words[i].text), job);
            return;
        }
    }
    for (uint32_t i = 0; i < line->word_count; i++) {
        const struct command_word *word = &line->words[i];
        char *stem = word->role == WORD_OPERAND &&
                             vocabulary_is_rare(sweep->jobs->commands->vocabulary, line, word->text)
                         ? stem_of(word->text)
                         : NULL;
        if (stem != NULL)
            g_hash_table_insert(sweep->makers, stem, job);
    }
}

static void add_edge(const struct sweep *sweep, const struct job *before, struct job *after)
{
    const struct job_edge edge = {index_of(sweep->jobs, before), index_of(sweep->jobs, after)};
    g_array_append_val(sweep->jobs->edges, edge);
    after->ready_ns = MAX(after->ready_ns, before->life.to_ns);
}

/* Returns whether the job names a file, or runs a program, that an earlier one made. */
static bool need_files(const struct sweep *sweep, struct job *job)
{
    const struct command_words *line = line_of(sweep->jobs, job);
    bool needs_any = false;
    for (uint32_t i = 0; i <= line->word_count; i++) {
        if (i < line->word_count && line->words[i].role != WORD_OPERAND)
            continue;
        const char *word = i < line->word_count ? line->words[i].text : line->program;
        const struct job *maker = g_hash_table_lookup(sweep->makers, word);
        g_autofree char *stem = maker == NULL ? stem_of(word) : NULL;
        if (stem != NULL)
            maker = g_hash_table_lookup(sweep->makers, stem);
        if (maker != NULL)
            add_edge(sweep, maker, job);
        needs_any |= maker != NULL;
    }
    return needs_any;
}

static void pass_time(struct sweep *sweep, int64_t to_ns)
{
    const uint32_t free_slots = sweep->build->slots - (uint32_t)sweep->running.count;
    if (sweep->running.count > 0 && free_slots > 0) {
        const double idle_ns = (double)free_slots * (double)(to_ns - sweep->now_ns);
        sweep->last_ending->idle_ns += idle_ns;
        sweep->last_ending->last_ns += to_ns - sweep->now_ns;
        sweep->build->idle_ns += idle_ns;
    }
    sweep->worked_ns += (double)sweep->running.count * (double)(to_ns - sweep->now_ns);
    sweep->now_ns = to_ns;
}

static void end_jobs(struct sweep *sweep, int64_t until_ns)
{
    while (sweep->running.count > 0 && sweep->running.items[0].key <= until_ns) {
        pass_time(sweep, sweep->running.items[0].key);
        struct job *job = sweep->last_ended = heap_pop(&sweep->running).item;
        job->beside_ns += sweep->worked_ns - (double)length_ns(job->life);
        job->has_company |= job->beside_ns > COMPANY_SHARE * (double)length_ns(job->life);
        sweep->free_since_ns = MIN(sweep->free_since_ns, sweep->now_ns);
        note_files(sweep, job);
    }
}

static void begin_job(struct sweep *sweep, struct job *job)
{
    pass_time(sweep, job->life.from_ns);
    if (sweep->now_ns - sweep->gap_ns > sweep->free_since_ns) {
        sweep->gap_end_ns = sweep->now_ns;
        sweep->gap_ender = sweep->last_ended;
    }
    job->ready_ns = sweep->gap_end_ns;
    if (sweep->gap_ender != NULL)
        add_edge(sweep, sweep->gap_ender, job);

    const bool needs_files = need_files(sweep, job);
    const bool is_alike =
        !g_hash_table_add(sweep->shapes, (void *)&line_of(sweep->jobs, job)->shape);
    const bool is_beside =
        sweep->running.count > 0 && sweep->last_ending->life.to_ns - sweep->now_ns >
                                        MIN(sweep->gap_ns, length_ns(job->life) / 2);
    job->needs_all = !needs_files && !is_alike && !is_beside;
    if (job->needs_all)
        job->ready_ns = job->life.from_ns;
    job->has_company = job->life.from_ns - job->ready_ns > sweep->gap_ns;
    job->beside_ns = -sweep->worked_ns;

    if (sweep->running.count == 0 || job->life.to_ns > sweep->last_ending->life.to_ns)
        sweep->last_ending = job;
    heap_push(&sweep->running, job->life.to_ns, job);
    if (sweep->running.count == sweep->build->slots)
        sweep->free_since_ns = INT64_MAX;
}

static uint32_t most_at_once(const struct job *all, uint32_t count)
{
    struct heap ends = {0};
    size_t most = 0;
    for (uint32_t i = 0; i < count; i++) {
        while (ends.count > 0 && ends.items[0].key <= all[i].life.from_ns)
            heap_pop(&ends);
        heap_push(&ends, all[i].life.to_ns, NULL);
        most = MAX(most, ends.count);
    }
    free(ends.items);
    return (uint32_t)most;
}

static void find_order(struct jobs *jobs, struct parallel_build *build)
{
    struct job *const all = jobs_at(jobs, build->first_job);
    const int64_t build_ns = length_ns(jobs->commands->items[build->command].life);
    g_autoptr(GHashTable) makers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) shapes = g_hash_table_new(g_int64_hash, g_int64_equal);
    build->slots = most_at_once(all, build->job_count);
    struct sweep sweep = {
        .jobs = jobs,
        .build = build,
        .gap_ns = CLAMP(build_ns / GAPS_A_BUILD, LEAST_GAP_NS, SURE_GAP_NS),
        .free_since_ns = all[0].life.from_ns,
        .gap_end_ns = all[0].life.from_ns,
        .makers = makers,
        .shapes = shapes,
    };
    for (uint32_t i = 0; i < build->job_count; i++) {
        end_jobs(&sweep, all[i].life.from_ns);
        begin_job(&sweep, &all[i]);
    }
    end_jobs(&sweep, INT64_MAX);
    free(sweep.running.items);
}

static int by_build_and_command(const void *left, const void *right)
{
    const struct job *a = left, *b = right;
    return a->build != b->build ? EMBER_ORDER(a->build, b->build)
                                : EMBER_ORDER(a->command, b->command);
}

static void list_jobs(struct jobs *jobs)
{
    const struct commands *commands = jobs->commands;
    g_autofree uint32_t *builds = g_new(uint32_t, commands->count); /* one past an index, or 0 */
    for (uint32_t i = 0; i < commands->count; i++) {
        const struct traced_command *command = &commands->items[i];
        builds[i] = command->launcher != NO_COMMAND ? builds[command->launcher] : 0;
        if (builds[i] == 0 && command->slots > 1) {
            const struct parallel_build build = {.command = i};
            builds[i] = g_array_append_vals(jobs->builds, &build, 1)->len;
        } else if (builds[i] != 0 && !jobs->holds_build[i] &&
                   jobs->holds_build[command->launcher]) {
            const struct job job = {i, i, builds[i] - 1, .life = command->life};
            g_array_append_val(jobs->items, job);
        }
    }
    g_array_sort(jobs->items, by_build_and_command);
}

static void assign_commands(struct jobs *jobs)
{
    const struct commands *commands = jobs->commands;
    for (uint32_t i = 0; i < commands->count; i++)
        jobs->of_command[i] = NO_JOB;
    for (uint32_t i = jobs->items->len; i-- > 0;) {
        struct parallel_build *build = jobs_build(jobs, jobs_at(jobs, i)->build);
        build->first_job = i;
        build->job_count++;
        jobs->of_command[jobs_at(jobs, i)->command] = i;
    }
    for (uint32_t i = 0; i < commands->count; i++) {
        const struct traced_command *command = &commands->items[i];
        if (command->launcher == NO_COMMAND || jobs->of_command[command->launcher] == NO_JOB)
            continue;
        jobs->of_command[i] = jobs->of_command[command->launcher];
        struct job *job = jobs_at(jobs, jobs->of_command[i]);
        if (job->principal == command->launcher &&
            2 * length_ns(command->life) > length_ns(job->life))
            job->principal = i;
    }
}

struct jobs *jobs_create(const struct commands *commands)
{
    struct jobs *jobs = g_new(struct jobs, 1);
    *jobs = (struct jobs){
        .commands = commands,
        .items = g_array_new(FALSE, FALSE, sizeof(struct job)),
        .builds = g_array_new(FALSE, FALSE, sizeof(struct parallel_build)),
        .edges = g_array_new(FALSE, FALSE, sizeof(struct job_edge)),
        .of_command = g_new(uint32_t, commands->count),
        .holds_build = g_new0(bool, commands->count),
    };
    for (uint32_t i = commands->count; i-- > 0;) {
        jobs->holds_build[i] |= commands->items[i].slots > 1;
        if (commands->items[i].launcher != NO_COMMAND)
            jobs->holds_build[commands->items[i].launcher] |= jobs->holds_build[i];
    }
    list_jobs(jobs);
    assign_commands(jobs);
    for (uint32_t i = 0; i < jobs->builds->len; i++)
        find_order(jobs, jobs_build(jobs, i));
    return jobs;
}

void jobs_destroy(struct jobs *jobs)
{
    if (jobs == NULL)
        return;
    g_array_unref(jobs->items);
    g_array_unref(jobs->builds);
    g_array_unref(jobs->edges);
    g_free(jobs->of_command);
    g_free(jobs->holds_build);
    g_free(jobs);
}

/* The other jobs keep their order, and none of them starts earlier than it did. */
int64_t jobs_gain_if_first_ns(const struct jobs *jobs, uint32_t index)
{
    const struct job *moved = jobs_at(jobs, index);
    const struct parallel_build *build = jobs_build(jobs, moved->build);
    g_assert(build->slots > 0);
    struct heap slots = {0};
    for (uint32_t i = 0; i < build->slots; i++)
        heap_push(&slots, 0, NULL);
    int64_t end_ns = 0;
    bool is_placed = false;
    for (uint32_t i = build->first_job; i < build->first_job + build->job_count;) {
        const bool is_next = !is_placed && jobs_at(jobs, i)->life.from_ns >= moved->ready_ns;
        const struct job *job = is_next ? moved : jobs_at(jobs, i++);
        is_placed |= is_next;
        if ((job == moved && !is_next) || job->life.from_ns >= moved->life.to_ns)
            continue;
        const int64_t from_ns =
            MAX(slots.items[0].key, is_next ? job->ready_ns : job->life.from_ns);
        heap_replace_least(&slots, (struct heap_entry){.key = from_ns + length_ns(job->life)});
        end_ns = MAX(end_ns, from_ns + length_ns(job->life));
    }
    free(slots.items);
    return MAX(moved->life.to_ns - end_ns, 0);
}
