/* The tables' columns. rows.c fills them in the same order. */
#include "export/tables/tables.h"

/* clang-format off */
#define NUMBER(name) {name, false}
#define TEXT(name) {name, true}
#define PLACE NUMBER("process"), NUMBER("thread")
#define SITE TEXT("name"), TEXT("file"), NUMBER("line")
#define EXTENT NUMBER("start_ns"), NUMBER("end_ns"), NUMBER("duration_ns")
#define BY_THREAD "process, thread, start_ns"

static const struct table_spec specs[TABLE_COUNT] = {
    [TABLE_TRACE] = {"trace",
        {EXTENT, NUMBER("cores"), NUMBER("lost_events"), NUMBER("complete"),
         NUMBER("clock_error_ns")},
        {0}},
    [TABLE_PROCESSES] = {"processes",
        {NUMBER("process"), TEXT("command"), TEXT("host"), NUMBER("pid"), NUMBER("rank"),
         NUMBER("cpus"), NUMBER("status")},
        {"process"}},
    [TABLE_THREADS] = {"threads",
        {PLACE, TEXT("name"), NUMBER("tid"), NUMBER("worker"), EXTENT, NUMBER("running_ns"),
         NUMBER("overhead_ns"), NUMBER("idle_ns"), NUMBER("waiting_ns"), NUMBER("gc_ns"),
         NUMBER("preempted_ns"), NUMBER("tracing_ns"), NUMBER("unknown_ns"), NUMBER("tasks"),
         NUMBER("steals"), NUMBER("lost_events")},
        {"process, thread"}},
    [TABLE_SITES] = {"sites",
        {TEXT("kind"), SITE, NUMBER("count"), NUMBER("total_ns"), NUMBER("p50_ns"),
         NUMBER("p90_ns"), NUMBER("p99_ns"), NUMBER("max_ns")},
        {0}},
    [TABLE_UNSEEN] = {"unseen",
        {TEXT("what"), TEXT("advice"), NUMBER("missing")},
        {0}},
    [TABLE_STATES] = {"states",
        {PLACE, EXTENT, TEXT("state")},
        {BY_THREAD}},
    [TABLE_TASKS] = {"tasks",
        {PLACE, NUMBER("task"), SITE, TEXT("kind"), TEXT("fate"), NUMBER("spawn_thread"),
         NUMBER("spawn_ns"), NUMBER("start_ns"), NUMBER("end_ns"), NUMBER("own_ns"),
         NUMBER("stolen")},
        {"task, process", "name"}},
    [TABLE_RUNS] = {"runs",
        {PLACE, EXTENT, SITE, NUMBER("depth"), NUMBER("task")},
        {BY_THREAD, "task, process"}},
    [TABLE_WAITS] = {"waits",
        {PLACE, EXTENT, SITE, TEXT("reason"), NUMBER("object")},
        {BY_THREAD}},
    [TABLE_SPANS] = {"spans",
        {PLACE, EXTENT, SITE, NUMBER("depth"), TEXT("kind")},
        {BY_THREAD, "name"}},
    [TABLE_COLLECTIONS] = {"collections",
        {PLACE, EXTENT, SITE, TEXT("scope"), NUMBER("generation")},
        {"start_ns"}},
    [TABLE_COUNTERS] = {"counters",
        {PLACE, NUMBER("time_ns"), TEXT("name"), NUMBER("value")},
        {"name, time_ns"}},
    [TABLE_MARKS] = {"marks",
        {PLACE, NUMBER("time_ns"), TEXT("text")},
        {"time_ns"}},
    [TABLE_NODES] = {"nodes",
        {NUMBER("node"), TEXT("kind"), PLACE, NUMBER("task"), SITE, NUMBER("work_ns"),
         NUMBER("critical_ns"), NUMBER("critical")},
        {"node", "task, process"}},
    [TABLE_EDGES] = {"edges",
        {TEXT("kind"), NUMBER("from_node"), NUMBER("to_node"), NUMBER("from_task"),
         NUMBER("to_task"), NUMBER("bytes"), NUMBER("critical")},
        {"from_node", "to_node"}},
    [TABLE_SAMPLES] = {"samples",
        {PLACE, NUMBER("time_ns"), NUMBER("duration_ns"), TEXT("state"), TEXT("call"),
         NUMBER("faults"), NUMBER("task"), NUMBER("stack"), SITE},
        {"process, thread, time_ns", "stack"}},
    [TABLE_FRAMES] = {"frames",
        {NUMBER("stack"), NUMBER("depth"), SITE, TEXT("module"), NUMBER("inlined"),
         NUMBER("system")},
        {"stack, depth", "name"}},
};
/* clang-format on */

const struct table_spec *table_describe(enum table table)
{
    return &specs[table];
}

bool table_find(const char *name, enum table *table, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (*table = 0; *table < TABLE_COUNT; ++*table) {
        if (g_ascii_strcasecmp(name, specs[*table].name) == 0)
            return true;
        g_string_append_printf(known, "%s%s", *table > 0 ? ", " : "", specs[*table].name);
    }
    return error_set(error, ERROR_USAGE, "no table is called \"%s\"; the tables are %s", name,
                     known->str);
}
