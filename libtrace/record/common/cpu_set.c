#include "record/common/cpu_set.h"

#include <stdio.h>

#include "record/common/system.h"

bool ember_cpu_set_read(struct ember_cpu_set *set, uint32_t tid)
{
    return sched_getaffinity((pid_t)tid, sizeof set->parts, set->parts) == 0;
}

void ember_cpu_set_add(struct ember_cpu_set *set, const struct ember_cpu_set *more)
{
    CPU_OR_S(sizeof set->parts, set->parts, set->parts, more->parts);
}

void ember_cpu_set_add_list(struct ember_cpu_set *set, const char *list)
{
    for (int64_t first; (first = ember_scan_number(&list)) >= 0; list += *list == ',') {
        int64_t last = first;
        if (*list == '-') {
            list++;
            last = ember_scan_number(&list);
        }
        for (int64_t cpu = first; cpu <= last && cpu < EMBER_MAX_CPUS; cpu++)
            CPU_SET_S((size_t)cpu, sizeof set->parts, set->parts);
    }
}

uint32_t ember_cpu_set_count(const struct ember_cpu_set *set)
{
    return (uint32_t)CPU_COUNT_S(sizeof set->parts, set->parts);
}

void ember_cpu_set_write_list(const struct ember_cpu_set *set, char *list, size_t size)
{
    size_t used = 0;
    size_t left = ember_cpu_set_count(set);
    list[0] = 0;
    for (size_t first = 0, end = 0; left > 0 && used < size; first = end + 1) {
        for (end = first; CPU_ISSET_S(end, sizeof set->parts, set->parts);)
            end++;
        left -= end - first;
        if (end > first)
            used += (size_t)snprintf(list + used, size - used, "%s%zu", used > 0 ? "," : "", first);
        if (end > first + 1 && used < size)
            used += (size_t)snprintf(list + used, size - used, "-%zu", end - 1);
    }
    if (used >= size)
        list[0] = 0;
}
