#include "report/races.h"

#include <string.h>
#include <sys/wait.h>

#include "base/escape.h"
#include "base/units.h"
#include "report/layout.h"
#include "report/place.h"
#include "report/unseen.h"

enum { MOST_RACES = 20, MOST_CALLERS = 5 };

static const struct {
    const char *key, *phrase;
} strand_words[STRAND_KIND_COUNT] = {
    [STRAND_MAIN] = {"main", "the main thread"},
    [STRAND_THREAD] = {"thread", "a thread started"},
    [STRAND_REGION] = {"region", "a thread of the parallel region"},
    [STRAND_CHUNK] = {"loop", "a chunk of the loop"},
    [STRAND_SECTION] = {"section", "one of the sections"},
    [STRAND_OPENMP_TASK] = {"task", "a task spawned"},
    [STRAND_API_TASK] = {"task", "a task spawned"},
};

static const char *const cure_keys[CURE_COUNT] = {
    [CURE_REDUCTION] = "reduction", [CURE_LOCK_OR_ATOMIC] = "atomic", [CURE_PRIVATE] = "private",
    [CURE_TASKWAIT] = "taskwait",   [CURE_DEPEND] = "depend",         [CURE_JOIN] = "join",
    [CURE_TAKE_LOCK] = "lock",      [CURE_SAME_LOCK] = "lock",        [CURE_BOTH_ATOMIC] = "atomic",
};

/* "solver.c:50", or as much of that as is known, or else the name. */
static char *where(const char *name, const char *file, uint32_t line)
{
    if (file[0] == '\0')
        return g_strdup(name);
    g_autofree char *base = g_path_get_basename(file);
    return line != 0 ? g_strdup_printf("%s:%u", base, line) : g_steal_pointer(&base);
}

static char *where_is(const ember_site_info *place)
{
    return where(place->name, place->file, place->line);
}

/* The variable's name, or else the words for its memory. */
static char *subject_of(const struct race *race)
{
    if (race->variable != NULL)
        return g_strdup(race->variable);
    if (race->memory != MEMORY_HEAP)
        return g_strdup(race->memory == MEMORY_STACK    ? "a variable on the stack"
                        : race->memory == MEMORY_GLOBAL ? "a static variable"
                                                        : "mapped or freed memory");
    g_autofree char *place = where_is(&race->allocation.place);
    return g_strdup_printf("a block of %s bytes allocated at %s",
                           units_count(race->size_bytes).text, place);
}

/* NULL if the evidence shows no cure. */
static char *advice_for(const struct race *race)
{
    const struct race_access *const a = &race->first, *const b = &race->second;
    const char *const name = race->variable != NULL ? race->variable : "the data";
    g_autofree char *first = where_is(&a->stack.place), *second = where_is(&b->stack.place);
    g_autofree char *construct = where_is(&a->spawn);
    const char *const waiter = a->is_unawaited ? second : first;
    switch (race->cure) {
    case CURE_REDUCTION:
        return g_strdup_printf("Each thread combines its part with %s. Give the construct at %s a "
                               "reduction(%s:%s) clause.",
                               name, construct, race->reduction, name);
    case CURE_LOCK_OR_ATOMIC:
        return g_strdup(
            "Both sides read the value and write it back. Make the update atomic, or "
            "hold a lock, or give each side its own total and combine those afterwards.");
    case CURE_PRIVATE:
        return g_strdup_printf("Each thread assigns %s for its own use. Declare it inside the "
                               "construct at %s, or make it private(%s): lastprivate if its last "
                               "value is needed afterwards.",
                               name, construct, name);
    case CURE_TASKWAIT:
        return g_strdup_printf("Nothing waits for the task before %s. Put a taskwait there, or a "
                               "taskgroup around tasks that spawn others. If the task needs only a "
                               "copy of the value, make that firstprivate.",
                               waiter);
    case CURE_JOIN:
        return g_strdup_printf("Nothing waits for the other side before %s. Join it first.",
                               waiter);
    case CURE_DEPEND:
        return g_strdup_printf("Nothing orders the two tasks. If they are siblings, give each a "
                               "depend clause on %s: out where it writes, and in where it reads.",
                               name);
    case CURE_TAKE_LOCK:
        return g_strdup_printf("Only %s holds a lock. Take the same lock at %s.",
                               a->is_locked ? first : second, a->is_locked ? second : first);
    case CURE_SAME_LOCK:
        return g_strdup("Each side holds a lock, but none that keeps the other out. Use one lock "
                        "for both, and not only for reading.");
    case CURE_BOTH_ATOMIC:
        return g_strdup_printf("Only %s is atomic. Make %s atomic too, or order it with a barrier.",
                               a->is_atomic ? first : second, a->is_atomic ? second : first);
    default:
        return NULL;
    }
}

G_GNUC_PRINTF(2, 3) static void print_line(const char *lead, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *fitted = escape_to_width(text, REPORT_COLUMNS - (uint32_t)strlen(lead));
    printf("%s%s\n", lead, g_strchomp(fitted));
}

static void print_place(const char *lead, const char *verb, ember_site_info place)
{
    g_autofree char *text = where_is(&place);
    if (place.file[0] != '\0')
        print_line(lead, "%s %s, in %s", verb, text, place.name);
    else
        print_line(lead, "%s %s", verb, text);
}

static void print_access(const struct race_access *access, bool shows_all)
{
    static const char indent[] = "       ";
    const ember_site_info *const place = &access->stack.place;
    g_autofree char *verb =
        g_strconcat(access->is_atomic ? "atomic " : "", access->is_write ? "write" : "read",
                    access->is_locked ? " under a lock" : "", " at", NULL);
    print_place("   ", verb, *place);
    if (access->statement != NULL)
        print_line(indent, "| %s", access->statement);

    bool is_outside = false;
    for (guint i = 0, shown = 0; i < access->stack.frames->len; i++) {
        const ember_frame_info *frame = &g_array_index(access->stack.frames, ember_frame_info, i);
        const ember_site_info at = {frame->name, frame->file, frame->line};
        const bool is_own =
            !is_outside && frame->line == place->line && strcmp(frame->file, place->file) == 0;
        if (!is_own && (shows_all || (is_outside && !frame->system &&
                                      frame->line != access->spawn.line && shown++ < MOST_CALLERS)))
            print_place(indent, is_outside ? "called from" : "inside", at);
        is_outside |= is_own;
    }
    if (access->kind == STRAND_KIND_COUNT)
        return;
    g_autofree char *spawn = where_is(&access->spawn);
    print_line(indent, "by %s%s%s", strand_words[access->kind].phrase,
               spawn[0] != '\0' ? " at " : "", spawn);
}

static void print_race(const struct race *race, uint32_t number, bool shows_all)
{
    g_autofree char *subject = subject_of(race), *advice = advice_for(race);
    g_autofree char *detail =
        race->owner != NULL ? g_strdup_printf(", a variable of %s", race->owner) : g_strdup("");
    g_autofree char *title = race->count == 1
                                 ? g_strdup_printf("%s%s: seen once", subject, detail)
                                 : g_strdup_printf("%s%s: seen %s times", subject, detail,
                                                   units_count(race->count).text);
    g_autofree char *safe_title = escape_for_display(title),
                    *lead = g_strdup_printf("%u. ", number);
    printf("\n%s", report_bold());
    report_paragraph(lead, "%s%s", safe_title, report_plain());
    print_access(&race->first, shows_all);
    print_access(&race->second, shows_all);
    if (advice != NULL) {
        g_autofree char *safe_advice = escape_for_display(advice);
        report_paragraph("   ", "%s", safe_advice);
    }
}

void races_print(const struct races *races, int wait_status, bool shows_all)
{
    const guint count = races->list->len;
    const char *const ending = WIFSIGNALED(wait_status) ? " before the program was killed" : "";
    if (count == 0)
        report_answer("No races found%s.", ending);
    else
        report_answer("%s race%s found%s.", units_count(count).text, count == 1 ? "" : "s", ending);
    const guint shown = shows_all ? count : MIN(count, MOST_RACES);
    for (guint i = 0; i < shown; i++)
        print_race(races->list->pdata[i], i + 1, shows_all);
    printf("\n");
    if (shown < count)
        report_paragraph("", "To see the other %s, add --all.", units_count(count - shown).text);
    if (races->suppressed_count > 0)
        report_paragraph("", "Suppressed: %s.", units_count(races->suppressed_count).text);
    g_autofree char *checked = races_checked_text(races);
    report_paragraph("", "%s", checked);
    g_autoptr(GArray) unseen = races_unseen(races, wait_status);
    unseen_print_section(unseen);
}

static void write_stack(struct json *json, const struct race_stack *stack)
{
    place_write_info(json, &stack->place);
    json_array_begin(json, "stack");
    for (guint i = 0; i < stack->frames->len; i++) {
        const ember_frame_info *frame = &g_array_index(stack->frames, ember_frame_info, i);
        json_object_begin(json, NULL);
        place_write_info(json, &(ember_site_info){frame->name, frame->file, frame->line});
        json_text(json, "module", frame->module);
        json_object_end(json);
    }
    json_array_end(json);
}

static void write_access(struct json *json, const char *key, const struct race_access *access)
{
    json_object_begin(json, key);
    json_bool(json, "write", access->is_write);
    json_bool(json, "atomic", access->is_atomic);
    json_bool(json, "locked", access->is_locked);
    write_stack(json, &access->stack);
    json_object_begin(json, "spawn");
    json_text(json, "kind",
              access->kind < STRAND_KIND_COUNT ? strand_words[access->kind].key : NULL);
    place_write_info(json, &access->spawn);
    json_object_end(json);
    json_object_end(json);
}

static void write_race(struct json *json, const struct race *race)
{
    static const char *const memory_keys[MEMORY_KIND_COUNT] = {NULL, "global", "heap", "stack"};
    g_autofree char *subject = subject_of(race), *advice = advice_for(race);
    json_object_begin(json, NULL);
    json_text(json, "variable", subject);
    json_text(json, "memory", memory_keys[race->memory]);
    json_count(json, "count", race->count);
    write_access(json, "first", &race->first);
    write_access(json, "second", &race->second);
    if (race->memory == MEMORY_HEAP) {
        json_object_begin(json, "allocation");
        json_count(json, "size_bytes", race->size_bytes);
        json_count(json, "offset_bytes", race->offset);
        write_stack(json, &race->allocation);
        json_object_end(json);
    }
    json_text(json, "cure", cure_keys[race->cure]);
    json_text(json, "advice", advice);
    json_object_end(json);
}

static void write_paths(struct json *json, const char *key, const GPtrArray *paths)
{
    json_array_begin(json, key);
    for (guint i = 0; i < paths->len; i++)
        json_text(json, NULL, paths->pdata[i]);
    json_array_end(json);
}

void races_print_json(const struct races *races, int wait_status)
{
    struct json *const json = json_create(stdout, true);
    json_object_begin(json, NULL);
    json_array_begin(json, "races");
    for (guint i = 0; i < races->list->len; i++)
        write_race(json, races->list->pdata[i]);
    json_array_end(json);
    json_count(json, "suppressed", races->suppressed_count);
    json_integer(json, "status",
                 WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status));
    write_paths(json, "checked", races->checked);
    write_paths(json, "unchecked", races->unchecked);
    g_autoptr(GArray) unseen = races_unseen(races, wait_status);
    unseen_write_json(unseen, json);
    json_object_end(json);
    json_destroy(json);
}
