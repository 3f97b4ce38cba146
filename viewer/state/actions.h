/* The commands that a key or a button can give. The toolbar, the help overlay and the keyboard all
 * follow one table, in actions.c. */
#ifndef VIEWER_STATE_ACTIONS_H
#define VIEWER_STATE_ACTIONS_H

#include "state/labels.h"

struct view;

enum action {
    ACTION_ZOOM_IN,
    ACTION_ZOOM_OUT,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_UP,
    ACTION_DOWN,
    ACTION_FIT,
    ACTION_ZOOM_TO_SELECTION,
    ACTION_START,
    ACTION_END,
    ACTION_CENTRE,
    ACTION_SEARCH,
    ACTION_NEXT_MATCH,
    ACTION_PREVIOUS_MATCH,
    ACTION_BOOKMARK,
    ACTION_UNMARK,
    ACTION_NEXT_MARK,
    ACTION_PREVIOUS_MARK,

    ACTION_PARENT,
    ACTION_CHILD,
    ACTION_NEXT_TASK,
    ACTION_PREVIOUS_TASK,
    ACTION_CRITICAL,
    ACTION_CLEAR,
    ACTION_TRACKS,
    ACTION_SORT,
    ACTION_FILTER,
    ACTION_SHOW_ROWS,
    ACTION_LABELS,
    ACTION_THEME,
    ACTION_PANEL,
    ACTION_NEXT_PANEL,
    ACTION_CALLERS,
    ACTION_FIND_FUNCTION,
    ACTION_SOURCE,
    ACTION_EDIT,
    ACTION_COPY,
    ACTION_OPEN,
    ACTION_ADD,
    ACTION_RELOAD,
    ACTION_EXPORT,
    ACTION_HELP,
    ACTION_QUIT,

    /* The actions from here on have no key. They come from clicks, most with an argument. */
    ACTION_KEYED_COUNT,
    ACTION_NONE = ACTION_KEYED_COUNT,
    ACTION_CLOSE_OVERLAY,
    ACTION_SHOW_PANEL,
    ACTION_TOGGLE_LAYER,
    ACTION_ROW,    /* a row of the open panel */
    ACTION_CHOICE, /* a file name that the prompt offers */
    ACTION_ACCEPT,
    ACTION_PIN,  /* a place in layout.placed */
    ACTION_HIDE, /* the same */
    ACTION_ALL_THREADS,
    ACTION_CODE_KIND,   /* an enum code_kind */
    ACTION_FLAME_BOX,   /* a node of the graph */
    ACTION_SOURCE_LINE, /* its number */
    ACTION_SOURCE_JUMP, /* the same, and scroll to it */
};

struct action_spec {
    const char *keys;   /* separated by spaces: characters, or names such as "Up", "Ctrl+O" */
    const char *button; /* its label on the toolbar, or NULL */
    const char *meaning;
};

const struct action_spec *action_describe(enum action action);

struct label action_keys_label(enum action action); /* for display: "W   +   ↑" */

void view_act(struct view *view, enum action action, uint32_t argument);

/* view_key() takes the name of a key that types nothing, such as "Up". view_type() takes text that
 * was typed or pasted. */
void view_key(struct view *view, const char *key);
void view_type(struct view *view, const char *text);

#endif
