/* The line that asks for text, and what follows from it: searches, bookmarks and file names. */
#ifndef VIEWER_STATE_PROMPT_H
#define VIEWER_STATE_PROMPT_H

#include "timeline/nearby.h"

struct view;

enum prompt_kind { PROMPT_SEARCH, PROMPT_BOOKMARK, PROMPT_OPEN, PROMPT_ADD, PROMPT_EXPORT };

struct prompt {
    enum prompt_kind kind;
    GString *text;
    bool replaces;      /* the text is a suggestion, which typing replaces */
    bool overwrites;    /* the user has been told that the file exists */
    GPtrArray *choices; /* of char *: the names that the text may go on to; a folder's ends in / */
    double scroll;      /* of the choices, or of the list of keys */

    char *sought; /* the latest search, or NULL */
    bool found;
    struct place match;
};

void prompt_init(struct prompt *prompt);
void prompt_finish(struct prompt *prompt);

void prompt_open(struct view *view, enum prompt_kind kind);
bool prompt_lists(const struct view *view); /* whether it offers files */
void prompt_type(struct view *view, const char *text);
void prompt_choose(struct view *view, uint32_t choice);

/* False if the key is not the prompt's. */
bool prompt_key(struct view *view, const char *key);

/* Goes to a time, or to the next bookmark, event or row whose name holds the text (search.c). */
void search_again(struct view *view, bool backwards);

/* The active trace's marks and bookmarks, at the cursor (marks.c). */
void marks_add(struct view *view, const char *name);
void marks_remove(struct view *view);
void marks_step(struct view *view, bool backwards);
void marks_snap(struct view *view); /* moves the cursor to a mark that is a few pixels before it */

#endif
