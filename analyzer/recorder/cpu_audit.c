#include "recorder/cpu_audit.h"

#include <string.h>

#include "record/common/facts.h"
#include "record/drain/describe.h"

#define PROCESS_NAME "(not seen)"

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

/* The missing time between each reading and the one before it. The trace's total lags, so a reading
 * can show a shortfall that a later one does not: only what stays missing counts. Time that its
 * interval has no room for, on all the CPUs, was used earlier and reported late, as a child's is
 * when its parent waits for it. */
static int64_t *spread_missing_time(const struct cpu_audit *audit, uint32_t cpus)
{
    int64_t *const missing_ns = g_new0(int64_t, audit->readings->len);
    int64_t left_ns = cpu_audit_missing_ns(audit);
    for (guint i = audit->readings->len - 1; i > 0; i--) {
        const int64_t length_ns = reading_at(audit, i)->time_ns - reading_at(audit, i - 1)->time_ns;
        const int64_t earlier_ns = CLAMP(shortfall_ns(audit, i - 1), 0, left_ns);
        missing_ns[i] = MIN(left_ns - earlier_ns, length_ns * cpus);
        left_ns -= missing_ns[i];
    }
    return missing_ns;
}

/* One thread takes as much of each interval's missing time as fits, and is idle in between. Returns
 * false if there was none left to take. */
static bool write_thread(const struct cpu_audit *audit, int64_t *missing_ns,
                         struct ember_output *output, struct ember_track *track)
{
    ember_value totals[EMBER_FIELDS_CPU_TOTALS] = {0};
    const ember_value none[EMBER_MAX_FIELDS] = {0};
    int64_t *const cpu_ns = &totals[EMBER_F_CPU_TOTALS_CPU_NS].i;
    for (guint i = 1; i < audit->readings->len; i++) {
        const int64_t to_ns = reading_at(audit, i)->time_ns;
        const int64_t taken_ns = MIN(missing_ns[i], to_ns - reading_at(audit, i - 1)->time_ns);
        if (taken_ns <= 0)
            continue;
        if (*cpu_ns == 0) {
            ember_output_add(output, track, EMBER_EV_THREAD_BEGIN, to_ns - taken_ns, none);
            ember_output_add(output, track, EMBER_EV_THREAD_NAME, to_ns - taken_ns,
                             &(ember_value){.text = PROCESS_NAME});
        }
        missing_ns[i] -= taken_ns;
        *cpu_ns += taken_ns;
        ember_output_add(output, track, EMBER_EV_LOSS_BEGIN, to_ns - taken_ns, none);
        ember_output_add(output, track, EMBER_EV_LOSS_END, to_ns, none);
        ember_output_add(output, track, EMBER_EV_CPU_TOTALS, to_ns, totals);
        ember_output_add(output, track, EMBER_EV_IDLE_BEGIN, to_ns, none);
    }
    if (*cpu_ns != 0)
        ember_output_add(output, track, EMBER_EV_THREAD_END, track->last_ns, none);
    ember_output_end_chunk(output);
    return *cpu_ns != 0;
}

static void write_missing_time(const struct cpu_audit *audit, uint32_t cpus,
                               struct ember_output *output)
{
    g_autofree int64_t *missing_ns = spread_missing_time(audit, cpus);
    g_autofree struct ember_track *track = g_new(struct ember_track, 1);
    for (uint32_t thread = 1;; thread++) {
        track->last_ns = 0;
        ember_thread_cursor_init(&track->cursor, thread);
        if (!write_thread(audit, missing_ns, output, track))
            break;
    }
}

static int write_block(void *destination, const uint8_t *bytes, size_t size_bytes)
{
    return destination_write(destination, bytes, size_bytes);
}

void cpu_audit_write(const struct cpu_audit *audit, struct destination *destination, uint64_t run,
                     const GArray *unseen)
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
