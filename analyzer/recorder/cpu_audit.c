#include "recorder/cpu_audit.h"

#include <string.h>

#include "record/common/facts.h"
#include "record/drain/describe.h"

#define PROCESS_NAME "(not seen)"

enum { MOST_INTERVALS = 32 }; /* each may add threads to every report */

struct cpu_audit {
    GArray *readings;
};

struct cpu_audit *cpu_audit_create(void)
{
    struct cpu_audit *const audit = g_new(struct cpu_audit, 1);
    audit->readings = g_array_new(FALSE, FALSE, sizeof(struct cpu_reading));
    return audit;
}

void cpu_audit_destroy(struct cpu_audit *audit)
{
    g_array_unref(audit->readings);
    g_free(audit);
}

static const struct cpu_reading *reading_at(const struct cpu_audit *audit, guint index)
{
    return &g_array_index(audit->readings, struct cpu_reading, index);
}

void cpu_audit_add(struct cpu_audit *audit, struct cpu_reading reading)
{
    g_array_append_val(audit->readings, reading);
}

void cpu_audit_forget_before(struct cpu_audit *audit, int64_t time_ns)
{
    guint count = 0;
    while (count + 1 < audit->readings->len && reading_at(audit, count + 1)->time_ns <= time_ns)
        count++;
    g_array_remove_range(audit->readings, 0, count);
}

/* How much more the kernel has counted than the trace, since the first reading. */
static int64_t shortfall_ns(const struct cpu_audit *audit, guint index)
{
    const struct cpu_reading *const first = reading_at(audit, 0);
    const struct cpu_reading *const then = reading_at(audit, index);
    return then->kernel_ns - first->kernel_ns - (then->recorded_ns - first->recorded_ns);
}

int64_t cpu_audit_missing_ns(const struct cpu_audit *audit)
{
    if (audit->readings->len < 2)
        return 0;
    const guint last = audit->readings->len - 1;
    const int64_t missing_ns = shortfall_ns(audit, last);
    const int64_t doubt_ns = reading_at(audit, last)->doubt_ns - reading_at(audit, 0)->doubt_ns;
    return missing_ns > doubt_ns ? missing_ns : 0;
}

/* An interval of the run, and the time that is missing in it. */
struct interval {
    int64_t from_ns, to_ns, missing_ns;
};

/* The trace's total lags, so a reading can show a shortfall that a later one does not: only what
 * stays missing counts. Time that its interval has no room for, on all the CPUs, was used earlier
 * and reported late, as a child's is when its parent waits for it. Returns how many there are. */
static guint spread_missing_time(const struct cpu_audit *audit, uint32_t cpus,
                                 struct interval *intervals)
{
    const guint last = audit->readings->len - 1, count = MIN(last, MOST_INTERVALS);
    int64_t left_ns = cpu_audit_missing_ns(audit);
    for (guint i = count; i-- > 0;) {
        const guint from = i * last / count, to = (i + 1) * last / count;
        struct interval *const interval = &intervals[i];
        interval->from_ns = reading_at(audit, from)->time_ns;
        interval->to_ns = reading_at(audit, to)->time_ns;
        const int64_t earlier_ns = CLAMP(shortfall_ns(audit, from), 0, left_ns);
        interval->missing_ns =
            MIN(left_ns - earlier_ns, (interval->to_ns - interval->from_ns) * cpus);
        left_ns -= interval->missing_ns;
    }
    return count;
}

/* A thread whose whole life is a gap. */
static void write_thread(struct ember_output *output, struct ember_track *track, int64_t from_ns,
                         int64_t to_ns)
{
    const ember_value none[EMBER_MAX_FIELDS] = {0};
    const ember_value totals[EMBER_FIELDS_CPU_TOTALS] = {[EMBER_F_CPU_TOTALS_CPU_NS].i =
                                                             to_ns - from_ns};
    track->last_ns = from_ns;
    ember_output_add(output, track, EMBER_EV_THREAD_BEGIN, from_ns, none);
    ember_output_add(output, track, EMBER_EV_THREAD_NAME, from_ns,
                     &(ember_value){.text = PROCESS_NAME});
    ember_output_add(output, track, EMBER_EV_LOSS_BEGIN, from_ns, none);
    ember_output_add(output, track, EMBER_EV_LOSS_END, to_ns, none);
    ember_output_add(output, track, EMBER_EV_CPU_TOTALS, to_ns, totals);
    ember_output_add(output, track, EMBER_EV_THREAD_END, to_ns, none);
    ember_output_end_chunk(output);
}

/* Each thread takes as much as fits of an interval's missing time, and goes on through those before
 * it for as long as it fills them. */
static void write_missing_time(const struct cpu_audit *audit, uint32_t cpus,
                               struct ember_output *output)
{
    struct interval intervals[MOST_INTERVALS];
    g_autofree struct ember_track *track = g_new(struct ember_track, 1);
    uint32_t thread_count = 0;
    for (guint last = spread_missing_time(audit, cpus, intervals); last-- > 0;) {
        while (intervals[last].missing_ns > 0) {
            int64_t from_ns = intervals[last].to_ns;
            for (guint i = last + 1; i-- > 0 && from_ns == intervals[i].to_ns;) {
                const int64_t taken_ns =
                    MIN(intervals[i].missing_ns, from_ns - intervals[i].from_ns);
                intervals[i].missing_ns -= taken_ns;
                from_ns -= taken_ns;
            }
            ember_thread_cursor_init(&track->cursor, ++thread_count);
            write_thread(output, track, from_ns, intervals[last].to_ns);
        }
    }
}

static int write_block(void *destination, const uint8_t *bytes, size_t size_bytes)
{
    return destination_write(destination, bytes, size_bytes);
}

void cpu_audit_write(const struct cpu_audit *audit, struct destination *destination, uint64_t run,
                     uint32_t process, const GArray *unseen)
{
    struct ember_output output = {.write = write_block, .user = destination};
    if (audit->readings->len == 0 || unseen->len == 0 ||
        (output.encoder = ember_encoder_create()) == NULL)
        return;
    /* It ran where `record` itself may run. */
    struct ember_process_facts facts = {0};
    ember_facts_gather(&facts, 0);
    facts.pid = facts.parent = facts.rank = 0;
    g_strlcpy(facts.command, PROCESS_NAME, sizeof facts.command);

    g_autofree struct ember_track *track = g_new0(struct ember_track, 1);
    ember_thread_cursor_init(&track->cursor, EMBER_NO_THREAD);
    const int64_t begin_ns = reading_at(audit, 0)->time_ns;
    ember_output_init(&output, run, facts.clock_id);
    output.stream.facts.process = process;
    ember_output_begin(&output);
    ember_describe_begin(&output, track, begin_ns, &facts, "", EMBER_ALL_CLASSES);
    ember_describe_info(&output, track, begin_ns, "capabilities", "scheduling");
    for (guint i = 0; i < unseen->len; i++)
        ember_describe_unseen(&output, track, begin_ns,
                              &g_array_index(unseen, struct ember_unseen, i));
    write_missing_time(audit, facts.cpus, &output);
    ember_describe_end(&output, track,
                       &(struct ember_ending){.time_ns = output.latest_ns, .status = -1});
    ember_output_end_chunk(&output);
    ember_output_end(&output);
    ember_encoder_destroy(output.encoder);
}
