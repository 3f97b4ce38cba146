/* The prompt is the field in which the user types a search, a bookmark's name or a file name. This
 * header also declares searching and bookmarking. */
#ifndef VIEWER_STATE_PROMPT_H
#define VIEWER_STATE_PROMPT_H

#include "model/nearby.h"

struct view;

enum prompt_kind {
    PROMPT_SEARCH,
    PROMPT_BOOKMARK,
    PROMPT_OPEN,
    PROMPT_ADD,
    PROMPT_EXPORT,
    PROMPT_FILTER, /* this and the next take effect as they are typed */
    PROMPT_FUNCTION,
};

struct prompt {
    enum prompt_kind kind;
    GString *text;
    bool replaces;      /* the text is a suggestion, which typing replaces */
    bool overwrites;    /* the user has been told that the file exists */
    GPtrArray *choices; /* of char *: file names that complete the text; folders end in / */
    double scroll;      /* of the choices; the help overlay uses it too */

    char *sought; /* the latest search, or NULL */
    /* Whether that search has a match yet, and where. The next search goes on from there. */
    bool found;
    struct place match;
    uint32_t matched_process; /* if the match is a command line; else INDEX_NONE */
};

void prompt_init(struct prompt *prompt);
void prompt_finish(struct prompt *prompt);

void prompt_open(struct view *view, enum prompt_kind kind);
bool prompt_lists(const struct view *view); /* whether it offers files */
void prompt_type(struct view *view, const char *text);
void prompt_choose(struct view *view, uint32_t choice);

/* Returns false for a key that the prompt leaves to the view, such as Escape. */
bool prompt_key(struct view *view, const char *key);

/* Goes to a time, or to the next bookmark, command, event or sampled call whose name or file holds
 * the text (search.c). */
void search_again(struct view *view, bool backwards);

/* These add or remove a bookmark at the cursor, or move the cursor to the next mark or bookmark of
 * the active trace (marks.c). */
void marks_add(struct view *view, const char *name);
void marks_remove(struct view *view);
void marks_step(struct view *view, bool backwards);
void marks_snap(struct view *view); /* moves the cursor to the mark whose label it is on */

#endif
