#include "record/drain/allowed_cpus.h"

#include <inttypes.h>
#include <stdio.h>

#include "record/drain/describe.h"

/* Returns whether any CPU was new. */
static bool add_thread(struct ember_drain_context *context, uint32_t tid)
{
    struct ember_process_facts *const facts = &context->facts;
    struct ember_cpu_set more;
    if (!ember_cpu_set_read(&more, tid))
        return false;
    const uint32_t before = ember_cpu_set_count(&context->allowed_cpus);
    ember_cpu_set_add(&context->allowed_cpus, &more);
    const uint32_t count = ember_cpu_set_count(&context->allowed_cpus);
    if (count == before)
        return false;
    facts->cpus = count < facts->quota_cpus ? count : facts->quota_cpus;
    ember_cpu_set_write_list(&context->allowed_cpus, facts->cpu_list, sizeof facts->cpu_list);
    return true;
}

void ember_allowed_cpus_begin(struct ember_drain_context *context)
{
    context->allowed_cpus = (struct ember_cpu_set){0};
    ember_cpu_set_add_list(&context->allowed_cpus, context->facts.cpu_list);
    add_thread(context, 0);
}

void ember_allowed_cpus_add(struct ember_drain_context *context, uint32_t tid)
{
    if (context->pid != 0 && add_thread(context, tid))
        context->has_gained_cpus = true;
}

void ember_allowed_cpus_describe(struct ember_drain_context *context, struct ember_track *track,
                                 int64_t time_ns)
{
    if (!context->has_gained_cpus)
        return;
    char count[16];
    snprintf(count, sizeof count, "%" PRIu32, context->facts.cpus);
    ember_describe_info(&context->output, track, time_ns, "cpus", count);
    ember_describe_info(&context->output, track, time_ns, "cpu_list", context->facts.cpu_list);
}
