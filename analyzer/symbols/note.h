/* Gathers the modules that gave no source lines, and words a note on what would help. */
#ifndef ANALYZER_SYMBOLS_NOTE_H
#define ANALYZER_SYMBOLS_NOTE_H

enum missing_lines { LINES_NOT_BUILT, LINES_UNREADABLE, LINES_IN_DEBUG_PACKAGE };

struct note;

struct note *note_create(void);
void note_destroy(struct note *note);

/* Equal names must be the same pointer, and last until they are taken. */
void note_add(struct note *note, enum missing_lines reason, const char *module_name);

/* Starts a new note, and returns the old one's text or NULL. Free it with g_free(). */
char *note_take(struct note *note);

#endif
