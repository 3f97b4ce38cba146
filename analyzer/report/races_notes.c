/* What `emberline races` checked, and what it could not. */
#include <sys/wait.h>

#include "base/escape.h"
#include "base/units.h"
#include "report/races.h"
#include "report/unseen.h"

static const struct {
    const char *what, *advice;
} notes[RACE_NOTE_COUNT] = {
    [RACE_NOTE_TOO_MANY] = {"There were more races than the detector can list.",
                            "Fix these, and run it again."},
    [RACE_NOTE_FEWER_PAIRS] = {"In a run this long, not every pair of lines is listed for a "
                               "variable that has a race.",
                               "Run it again once these are fixed, or use a smaller input."},
    [RACE_NOTE_APPROXIMATED] = {"So many finished tasks were pending at once that some were taken "
                                "as ordered, which can hide a race with them.",
                                "Use a smaller input."},
    [RACE_NOTE_PER_THREAD] = {"Tasks or loop chunks on one thread shared memory that seems to be "
                              "that thread's own, so this was not counted as a race.",
                              "If it is not, a run on several threads shows the race."},
    [RACE_NOTE_SECTIONS] = {"One thread ran several sections, and Clang's optimized code does not "
                            "show where each ends, so they were not checked against each other.",
                            "Use as many threads as there are sections, or build with -O0."},
    [RACE_NOTE_TEAM_OF_ONE] = {"A parallel region had one thread. Its tasks, sections and dynamic "
                               "loops were checked, but not the code that each thread runs, nor "
                               "static loops.",
                               "To check those, set OMP_NUM_THREADS to 2 or more."},
    [RACE_NOTE_OFFLOAD] = {"The program has target constructs. What runs on a device is not "
                           "checked, and target tasks count as calls.",
                           NULL},
    [RACE_NOTE_STATIC_LOOP] =
        {"The iterations of a static loop that one thread ran were not checked "
         "against each other.",
         "More threads check more, and need no more CPUs: try OMP_NUM_THREADS=256."},
    [RACE_NOTE_LONG_CHUNK] = {"The iterations of one chunk of a dynamic or guided loop were not "
                              "checked against each other.",
                              "To check them, give the loop schedule(dynamic, 1)."},
};

/* "a", "a and b", or "a, b and c". */
static char *list_of(const GPtrArray *items)
{
    GString *const text = g_string_new("");
    for (guint i = 0; i < items->len; i++)
        g_string_append_printf(text, "%s%s",
                               i == 0               ? ""
                               : i + 1 < items->len ? ", "
                                                    : " and ",
                               (const char *)items->pdata[i]);
    return g_string_free(text, false);
}

static char *names_of(const GPtrArray *paths)
{
    enum { MOST_NAMES = 8 };
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < MIN(paths->len, MOST_NAMES); i++)
        g_ptr_array_add(names, g_path_get_basename(paths->pdata[i]));
    if (paths->len > MOST_NAMES)
        g_ptr_array_add(names, g_strdup_printf("%u more", paths->len - MOST_NAMES));
    return list_of(names);
}

static void add_count(GPtrArray *items, uint64_t count, const char *noun)
{
    if (count > 0)
        g_ptr_array_add(items, g_strdup_printf("%s %s%s", units_count(count).text, noun,
                                               count == 1 ? "" : "s"));
}

char *races_checked_text(const struct races *races)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);
    add_count(items, races->strands[STRAND_THREAD], "started thread");
    add_count(items, races->strands[STRAND_REGION], "parallel region");
    add_count(items, races->strands[STRAND_CHUNK], "loop chunk");
    add_count(items, races->strands[STRAND_OPENMP_TASK] + races->strands[STRAND_API_TASK], "task");
    g_autofree char *modules = names_of(races->checked), *strands = list_of(items);
    g_autofree char *text =
        g_strdup_printf("Checked the code of %s on this input, with %s.", modules,
                        items->len > 0 ? strands : "nothing running in parallel");
    return escape_for_display(text);
}

GArray *races_unseen(const struct races *races, int wait_status)
{
    GArray *const list = unseen_array_create();
    if (wait_status != 0) {
        g_autofree char *what =
            WIFSIGNALED(wait_status)
                ? g_strdup_printf("The program was killed by signal %d (%s), so the rest of it was "
                                  "not checked.",
                                  WTERMSIG(wait_status), g_strsignal(WTERMSIG(wait_status)))
                : g_strdup_printf("The program failed with status %d, and may have ended early.",
                                  WEXITSTATUS(wait_status));
        unseen_list_add(list, what, NULL, false);
    }
    if (races->unchecked->len > 0) {
        g_autofree char *names = names_of(races->unchecked);
        g_autofree char *what =
            g_strdup_printf("Not checked, as built without the flags: %s.", names);
        unseen_list_add(list, what,
                        "To check one, compile it with `pkg-config --cflags emberline-races`.",
                        false);
    }
    for (uint32_t note = 0; note < RACE_NOTE_COUNT; note++)
        if (races_have_note(races, note) && notes[note].what != NULL &&
            (note != RACE_NOTE_FEWER_PAIRS || races->list->len + races->suppressed_count > 0))
            unseen_list_add(list, notes[note].what, notes[note].advice, false);
    if (races->lines_note != NULL)
        unseen_list_add(list, races->lines_note, NULL, false);
    return list;
}
