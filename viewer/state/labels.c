#include "state/labels.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/profile/callgraph.h"
#include "timeline/bars.h"

struct label label_of(const char *format, ...)
{
    struct label label;
    va_list arguments;

    va_start(arguments, format);
    const int length = g_vsnprintf(label.text, sizeof label.text, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof label.text) { /* so that no character is cut in two */
        char *end = g_utf8_find_prev_char(label.text, label.text + sizeof label.text - sizeof "…");
        memcpy(end != NULL ? end : label.text, "…", sizeof "…");
    }
    return label;
}

const char *colour_meaning(uint32_t colour)
{
    static const char *const names[COLOUR_COUNT] = {
        [STATE_RUNNING] = "running",
        [STATE_OVERHEAD] = "overhead",
        [STATE_IDLE] = "idle",
        [STATE_WAITING] = "waiting",
        [STATE_GC] = "GC",
        [STATE_PREEMPTED] = "ready, no core",
        [STATE_TRACING] = "tracing",
        [STATE_UNKNOWN] = "unknown",
        [CHANNEL_GC_WAITING] = "waiting for GC",
        [CHANNEL_LOCK] = "lock",
        [CHANNEL_BARRIER] = "barrier or join",
        [CHANNEL_IO] = "I/O",
        [CHANNEL_SPINNING] = "spinning",
        [COLOUR_TICK + TICK_MARK] = "mark",
        [COLOUR_TICK + TICK_SEQUENTIAL_GC] = "seq. GC request",
        [COLOUR_TICK + TICK_PARALLEL_GC] = "par. GC request",
        [COLOUR_TICK + TICK_CREATION] = "new thread",
        [COLOUR_TICK + TICK_WAKING] = "wake-up",
        [COLOUR_TICK + TICK_MIGRATION] = "migration",
        [COLOUR_FATE + FATE_CONVERTED] = "converted",
        [COLOUR_FATE + FATE_OVERFLOWED] = "overflowed",
        [COLOUR_FATE + FATE_DUD] = "dud",
        [COLOUR_FATE + FATE_GCD] = "GC'd",
        [COLOUR_FATE + FATE_FIZZLED] = "fizzled",
        [COLOUR_FATE + SPARKS_POOLED] = "pooled",
        [COLOUR_ACCENT] = "critical path",
    };
    return names[colour];
}

struct quantity time_label(int64_t time_ns, int64_t step_ns)
{
    static const char *const names[] = {"ns", "us", "ms", "s"};
    struct quantity label = {"0"};
    int64_t unit_ns = 1;
    uint32_t unit = 0;

    if (time_ns <= 0)
        return label;
    for (; unit < 3 && time_ns / 1000 >= unit_ns; unit++)
        unit_ns *= 1000;

    int64_t fraction = time_ns % unit_ns;
    int digits = (int)unit * 3;
    for (int64_t last_ns = 10; digits > 0 && (last_ns <= step_ns || fraction % 10 == 0); digits--) {
        fraction /= 10;
        last_ns *= 10;
    }
    g_snprintf(label.text, sizeof label.text, "%" PRId64 "%s%.*" PRId64 "%s", time_ns / unit_ns,
               digits > 0 ? "." : "", digits, fraction, names[unit]);
    return label;
}

struct quantity short_number(double value)
{
    static const char *const suffixes[] = {"", "k", "M", "G", "T", "P", "E"};
    struct quantity label;
    size_t power = 0;

    for (; fabs(value) >= 999.5 && power + 1 < G_N_ELEMENTS(suffixes); power++)
        value /= 1000;
    g_snprintf(label.text, sizeof label.text, "%.3g%s", value, suffixes[power]);
    return label;
}

struct label change_label(int64_t change_ns)
{
    return label_of("%s%s",
                    change_ns > 0   ? "+"
                    : change_ns < 0 ? "−"
                                    : "",
                    units_time(fabs((double)change_ns)).text);
}

int64_t round_step(double least)
{
    int64_t decade = 1;

    while (5 * (double)decade < least && decade < INT64_MAX / 50)
        decade *= 10;
    return (double)decade >= least ? decade : 2 * (double)decade >= least ? 2 * decade : 5 * decade;
}

struct label series_label(const struct index *index, ember_trace *trace, uint32_t series)
{
    const struct series *found = index_series(index, series);
    const char *name = index_site(index, trace, found->site).name;

    if (found->kind == SERIES_CPU)
        return label_of("CPU %" PRIu64, found->id);
    if (found->kind == SERIES_THREAD && found->id == EMBER_NO_THREAD)
        return label_of("process");
    if (name[0] == '\0')
        return label_of("%s %" PRIu64, found->worker ? "worker" : "thread", found->id);

    /* Threads often share a name, so each shows its number, unless the name ends with one. */
    return found->kind == SERIES_THREAD && g_ascii_isdigit(name[strlen(name) - 1])
               ? label_of("%s", name)
               : label_of("%s #%" PRIu64, name, found->id);
}

struct label process_label(const struct process_metadata *process)
{
    const struct label who =
        process->rank >= 0
            ? label_of("Rank %" PRId64, process->rank)
            : label_of("Process %" PRIu64, process->pid != 0 ? process->pid : process->info->id);
    return process->command[0] != '\0' ? label_of("%s: %s", who.text, process->command) : who;
}

struct label reason_label(uint64_t reason)
{
    const char *name = ember_constant_name("REASON", reason);
    struct label label = name != NULL ? label_of("%s", name) : label_of("reason %" PRIu64, reason);

    g_strdelimit(label.text, "_", ' ');
    return label;
}

struct label line_label(ember_site_info site)
{
    const char *slash = strrchr(site.file, '/');
    const char *file = slash != NULL ? slash + 1 : site.file;
    return site.line > 0 ? label_of("%s:%" PRIu32, file, site.line) : label_of("%s", file);
}

bool path_matches(const char *path, const char *sought)
{
    const char *slash = strchr(sought, '/') == NULL ? strrchr(path, '/') : NULL;
    return strcasestr(slash != NULL ? slash + 1 : path, sought) != NULL;
}

struct label site_label(ember_site_info site)
{
    return site.name[0] != '\0' ? label_of("%s", site.name) : line_label(site);
}

struct label task_label(uint64_t id, ember_site_info site)
{
    const struct label name = site_label(site);

    if (!task_id_is_short(id))
        return name.text[0] != '\0' ? name : label_of("task");
    return label_of("task %" PRIu64 "%s%s", id, name.text[0] != '\0' ? ": " : "", name.text);
}

struct label frame_label(const ember_frame_info *frame)
{
    const struct label line = line_label(frame_place(frame));
    const char *name = callgraph_function_name(frame->name);

    return line.text[0] != '\0' ? label_of("%s (%s)", name, line.text) : label_of("%s", name);
}

struct label bar_label(const struct bar *bar, ember_site_info site)
{
    const struct label name = site_label(site);

    switch (bar->kind) {
    case ACTIVITY_WAIT:
        return label_of("wait: %s", reason_label(bar->variety).text);
    case ACTIVITY_GC:
        return bar->variety == UINT8_MAX ? label_of("GC") : label_of("GC gen %d", bar->variety);
    case ACTIVITY_REGION: {
        const char *kind = ember_constant_name("REGION", bar->variety);
        return label_of("%s %s", kind != NULL ? kind : "region", name.text);
    }
    default:
        return bar_is_task(bar) && name.text[0] == '\0' ? task_label(bar->id, site) : name;
    }
}
