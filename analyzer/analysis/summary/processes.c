/* What each process took, and the same by program. */
#include "analysis/summary/parts.h"

static void add_figure(int64_t *sum, int64_t more)
{
    *sum = *sum == UNKNOWN || more == UNKNOWN ? UNKNOWN : add_capped(*sum, (uint64_t)more);
}

static void add_usage(struct summary_usage *sum, const struct summary_usage *more)
{
    add_figure(&sum->cpu_ns, more->cpu_ns);
    add_figure(&sum->system_ns, more->system_ns);
    add_figure(&sum->page_faults, more->page_faults);
}

/* Sums one figure over threads. Those that lack it may have lived for a thousandth of the time. */
struct partial_sum {
    int64_t sum;
    double known_ns, unknown_ns;
};

static void add_thread(struct partial_sum *partial, int64_t figure, int64_t life_ns)
{
    *(figure != UNKNOWN ? &partial->known_ns : &partial->unknown_ns) += (double)life_ns;

    partial->sum = add_capped(partial->sum, (uint64_t)MAX(figure, 0));
}

static int64_t sum_if_known(const struct partial_sum *partial)
{
    return partial->known_ns > 0 && partial->unknown_ns <= partial->known_ns / 1000 ? partial->sum
                                                                                    : UNKNOWN;
}

struct summary_usage summary_usage_of(const struct summary *summary, uint32_t first_thread,
                                      uint32_t thread_count)
{
    struct partial_sum cpu = {0}, system = {0}, faults = {0};
    for (uint32_t i = first_thread; i < first_thread + thread_count; i++) {
        const struct interval life = summary->model->threads[i].life;
        const int64_t life_ns = range_overlap_ns(&summary->model->range, life.from_ns, life.to_ns);
        add_thread(&cpu, summary->threads[i].cpu_ns, life_ns);
        add_thread(&system, summary->threads[i].usage.system_ns, life_ns);
        add_thread(&faults, summary->threads[i].usage.page_faults, life_ns);
    }
    return (struct summary_usage){sum_if_known(&cpu), sum_if_known(&system), sum_if_known(&faults)};
}

bool summary_process(const struct summary *summary, uint32_t index, struct summary_process *figures)
{
    const struct process_metadata *process = &summary->model->metadata->processes[index];
    const ember_process_info *info = process->info;
    const struct range *range = &summary->model->range;
    const bool exited = process->ended && !process->replaced && process->status >= 0 &&
                        info->end_ns <= range->last_ns;
    *figures = (struct summary_process){
        .elapsed_ns = range_overlap_ns(range, info->begin_ns, info->end_ns),
        .status = exited ? process->status : UNKNOWN,
        .usage = summary_usage_of(summary, info->first_thread, info->thread_count),
    };
    return info->begin_ns <= range->last_ns && info->end_ns >= range->from_ns;
}

static void program_clear(void *program)
{
    g_free(((struct summary_program *)program)->name);
}

static int by_cost(const void *left, const void *right)
{
    const struct summary_program *a = left, *b = right;
    int order = EMBER_ORDER(b->usage.cpu_ns, a->usage.cpu_ns);
    order = order != 0 ? order : EMBER_ORDER(b->elapsed_ns, a->elapsed_ns);
    return order != 0 ? order : strcmp(a->name, b->name);
}

GArray *summary_programs(const struct summary *summary, bool with_stubs)
{
    const struct trace_metadata *metadata = summary->model->metadata;
    GArray *programs = g_array_new(FALSE, FALSE, sizeof(struct summary_program));
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal); /* each plus one */
    g_array_set_clear_func(programs, program_clear);
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        struct summary_process process;
        if (!summary_process(summary, i, &process) ||
            (metadata->processes[i].is_stub && !with_stubs))
            continue;
        g_autofree char *name = command_program(metadata->processes[i].command, NULL);
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, name));
        if (place == 0) {
            const struct summary_program added = {.name = g_steal_pointer(&name)};
            place = g_array_append_val(programs, added)->len;
            g_hash_table_insert(places, added.name, GUINT_TO_POINTER(place));
        }
        struct summary_program *program =
            &g_array_index(programs, struct summary_program, place - 1);
        program->count++;
        program->failed += process.status > 0;
        program->longest_ns = MAX(program->longest_ns, process.elapsed_ns);
        add_figure(&program->elapsed_ns, process.elapsed_ns);
        add_usage(&program->usage, &process.usage);
    }
    g_array_sort(programs, by_cost);
    return programs;
}
