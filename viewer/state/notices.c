#include "state/notices.h"

#include <math.h>

#include "report/unseen.h"

enum {
    ENOUGH_BYTES = 500, /* once a text is this long, further sentences are only counted */
    LETTER_WIDTH = 7,
    NOTICE_LINE_HEIGHT = 18,
    NOTICE_PADDING = 8,
};

static void append(char **text, const char *sentence)
{
    g_autofree char *before = *text;
    *text = before != NULL ? g_strjoin(" ", before, sentence, NULL) : g_strdup(sentence);
}

static void append_unseen(char **text, const GArray *list, bool missing, const char *command)
{
    uint32_t left_out = 0;

    for (guint i = 0; i < list->len; i++) {
        const struct unseen *unseen = &g_array_index(list, struct unseen, i);
        if (unseen->missing != missing)
            continue;
        if (*text != NULL && strlen(*text) >= ENOUGH_BYTES)
            left_out++;
        else
            append(text, unseen->what);
    }
    if (left_out > 0) {
        g_autofree char *rest = g_strdup_printf("`emberline %s` lists %u more.", command, left_out);
        append(text, rest);
    }
}

void notices_init(struct notices *notices, const struct trace_metadata *metadata, bool is_followed)
{
    g_autoptr(GArray) unseen = unseen_list(metadata);
    const bool grows = is_followed && !metadata_is_intact(metadata);

    *notices = (struct notices){0};
    if (ember_trace_describe(metadata->trace)->event_count == 0) {
        notices_warn(notices, "The trace has no events.");
        return;
    }
    if (grows)
        notices_warn(notices, "The trace has no end yet. It is shown as it grows.");
    /* The full list would call a growing trace cut off, so take only what the recorder reported. */
    append_unseen(&notices->warning, grows ? metadata->unseen.kept : unseen, true, "stats");
    append_unseen(&notices->footnote, unseen, false, "stats");
}

void notices_finish(struct notices *notices)
{
    g_clear_pointer(&notices->warning, g_free);
    g_clear_pointer(&notices->footnote, g_free);
}

void notices_warn(struct notices *notices, const char *sentence)
{
    append(&notices->warning, sentence);
}

void notices_add_unseen(struct notices *notices, const GArray *unseen, const char *command)
{
    append_unseen(&notices->warning, unseen, true, command);
    append_unseen(&notices->footnote, unseen, false, command);
}

void notices_set_footnote(struct notices *notices, const GArray *unseen, const char *command)
{
    g_clear_pointer(&notices->footnote, g_free);
    append_unseen(&notices->footnote, unseen, false, command);
}

double notice_height(const char *text, double width, uint32_t most_lines)
{
    if (text == NULL)
        return 0;
    const double lines = ceil((double)strlen(text) * LETTER_WIDTH / width);
    return CLAMP(lines, 1, MAX(most_lines, 1)) * NOTICE_LINE_HEIGHT + NOTICE_PADDING;
}
