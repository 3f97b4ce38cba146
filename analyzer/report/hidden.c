#include "report/hidden.h"

#include "base/escape.h"
#include "base/units.h"
#include "base/wildcard.h"
#include "report/place.h"
#include "report/unseen.h"

/* Less time than this in samples that were too few to judge could not have been a finding. */
#define LEAST_UNJUDGED_SHARE 0.05

#define HEAP_SETTINGS "MALLOC_MMAP_THRESHOLD_=4000000000 and MALLOC_TRIM_THRESHOLD_=4000000000"

/* The first row that matches a function's name says how to do without its lock. */
static const struct {
    const char *pattern, *advice;
} library_advice[] = {
    {"*rand*",
     "Give each thread its own generator, with its own seed: rand_r(), erand48() or an engine from "
     "<random>."},
    {"*alloc*|*free|*memalign|operator new*|operator delete*",
     "Allocate less often: keep each thread's buffers and use them again, and free memory on the "
     "thread that allocated it. Or lift any limit in MALLOC_ARENA_MAX, or link an allocator with "
     "caches for each thread, such as jemalloc."},
    {"*printf*|*put*|*write*|*flush*|*stream*|*getc*|*gets*|*read*|*scanf*|*getline|*getdelim",
     "A stream has one lock. Let each thread format or read its data in a buffer of its own and "
     "pass it on in large pieces, or give each thread its own file."},
    {"*time*|*tz*", "localtime() and its like lock the time zone. Convert times outside the "
                    "parallel work, or less often."},
    {"*", "Call it less often, or from one thread, or use a version that keeps its state with the "
          "caller."},
};

static bool matches_any(const char *patterns, const char *name)
{
    g_auto(GStrv) each = g_strsplit(patterns, "|", -1);
    return wildcard_matches_any((const char *const *)each, name);
}

/* A name from the trace between two texts, or `otherwise` if there is no name. */
static char *around_name(const char *before, const char *name, const char *after,
                         const char *otherwise)
{
    g_autofree char *safe = escape_for_display(name);
    return name[0] != '\0' ? g_strconcat(before, safe, after, NULL) : g_strdup(otherwise);
}

char *hidden_reason(const struct finding *finding)
{
    const struct hidden_evidence *hidden = &finding->hidden;
    switch (finding->kind) {
    case LOSS_SPIN_LOCK:
        return around_name("threads spin on the lock `", hidden->variable, "`",
                           "threads spin on a lock");
    case LOSS_LIBRARY_LOCK:
        return around_name("threads wait for the C library's lock inside ", hidden->function,
                           ", called", "threads wait for a lock inside the C library");
    case LOSS_FALSE_SHARING:
        return around_name("threads fight over a cache line of `", hidden->variable,
                           "` (false sharing)", "threads fight over a cache line (false sharing)");
    case LOSS_SHARED_WRITE:
        return around_name(hidden->is_atomic ? "threads all update the shared atomic `"
                                             : "threads all update the shared variable `",
                           hidden->variable, "`",
                           hidden->is_atomic ? "threads all update the same shared atomic"
                                             : "threads all update the same shared variable");
    case LOSS_FINE_TRANSFERS:
        return around_name("the data is cut too fine, with a ", hidden->function,
                           " system call for every few bytes", "the data is cut too fine");
    default:
        return g_strdup(hidden->allocation.stack != 0
                            ? "the kernel keeps taking back and faulting in the memory allocated"
                        : hidden->release.stack != 0
                            ? "the kernel keeps taking back and faulting in the memory freed"
                            : "memory that was given back is faulted in again");
    }
}

static void tell_line(GString *text, const char *lead, const struct hot_line *line)
{
    g_autofree char *label = line->stack != 0 ? place_info_label(&line->place) : NULL;
    if (label != NULL)
        g_string_append_printf(text, " %s %s.", lead, label);
}

static void tell_sharing(GString *text, const struct finding *finding)
{
    const struct hidden_evidence *hidden = &finding->hidden;
    g_autofree char *inside = around_name(", inside ", hidden->function, "", "");
    g_string_printf(
        text, "%s samples, for %s, were at a cache line that another thread was using%s. %s",
        units_count(hidden->sample_count).text, units_time(finding->lost_ns).text, inside,
        finding->kind == LOSS_SHARED_WRITE
            ? "The threads use the same bytes, so each write takes the line from the others."
        : hidden->has_reader ? "The threads use different bytes, but each write takes the whole "
                               "line from its readers."
                             : "The threads write different bytes, but each write takes the whole "
                               "line from the others.");
    g_string_append(text,
                    " Some of that time is the access itself: only a baseline can show the gain.");
}

char *hidden_evidence(const struct finding *finding)
{
    const struct hidden_evidence *hidden = &finding->hidden;
    const struct quantity lost = units_time(finding->lost_ns);
    const struct quantity samples = units_count(hidden->sample_count);
    GString *text = g_string_new(NULL);
    if (finding->kind == LOSS_SPIN_LOCK) {
        g_string_printf(
            text,
            "%s samples, for %s, were in a loop that does nothing but try for the lock. "
            "The cores look busy meanwhile.",
            samples.text, lost.text);
    } else if (finding->kind == LOSS_LIBRARY_LOCK) {
        g_string_printf(
            text,
            "The call takes a lock that all threads share. Fighting for it and sleeping "
            "on it cost %s of the cores' time, in %s samples.",
            lost.text, samples.text);
    } else if (finding->kind == LOSS_FINE_TRANSFERS) {
        g_string_printf(text,
                        "%s samples, for %s, were in the kernel, in calls that each moved %u "
                        "%s at most.",
                        samples.text, lost.text, hidden->transfer_bytes,
                        hidden->transfer_bytes == 1 ? "byte" : "bytes");
    } else if (finding->kind == LOSS_PAGING) {
        g_string_printf(text,
                        "Giving memory back, and about %s page faults that added nothing to the "
                        "program's peak, cost %s of the cores' time.",
                        units_count(hidden->faults).text, lost.text);
        tell_line(text, "It is allocated in", &hidden->allocation);
        tell_line(text, "It is freed in", &hidden->release);
    } else {
        tell_sharing(text, finding);
    }
    return g_string_free(text, FALSE);
}

char *hidden_advice(const struct finding *finding)
{
    size_t row = 0;
    switch (finding->kind) {
    case LOSS_SPIN_LOCK:
        return g_strdup("Do less while holding the lock: compute outside it and only store the "
                        "result inside. Or give each thread, or each part of the data, its own.");
    case LOSS_LIBRARY_LOCK:
        while (!matches_any(library_advice[row].pattern, finding->hidden.function))
            row++;
        return g_strdup(library_advice[row].advice);
    case LOSS_FALSE_SHARING:
        return g_strdup(finding->hidden.has_reader
                            ? "Move what is written away from what is read: pad or align it to 128 "
                              "bytes."
                            : "Let each thread work in a local variable and store the result once, "
                              "or pad and align each thread's part to 128 bytes.");
    case LOSS_SHARED_WRITE:
        return g_strdup("Update it less often: let each thread keep its own count or copy, and "
                        "combine them at the end, as a reduction does. If it hands out work, take "
                        "many items at once. If it counts references, pass a plain reference.");
    case LOSS_FINE_TRANSFERS:
        return g_strdup("Batch the small messages or lines in a buffer, and pass on 64 kB or so at "
                        "a time. A flush after each line, as std::endl and println! do, undoes "
                        "that.");
    default:
        return g_strdup("Allocate that memory once, outside the loop, and reuse it. To try this "
                        "without a rebuild, let malloc keep what is freed: set " HEAP_SETTINGS ".");
    }
}

void hidden_tell_busy_waiting(GString *text, const struct finding *finding)
{
    const struct busy_waiting *waiting = &finding->busy_waiting;
    g_autofree char *lead =
        g_strdup_printf("Meanwhile %s for %s with nothing to do, in",
                        waiting->is_one_thread ? "one thread spun" : "threads spun",
                        units_time(waiting->time_ns).text);
    tell_line(text, lead, &waiting->line);
}

void hidden_add_unseen(GArray *unseen, const struct explanation *explanation)
{
    if ((double)explanation->samples->unjudged_ns >=
            LEAST_UNJUDGED_SHARE * explanation_capacity_ns(explanation) &&
        explanation->samples->unjudged_ns > 0)
        unseen_list_add(unseen,
                        "A few samples suggest spinning, paging or other waste, but they "
                        "are too few to judge.",
                        "Run for longer, or raise `record --samples`.", false);
}
