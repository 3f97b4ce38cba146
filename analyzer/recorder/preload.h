/* Gets the recorder's libraries into a program, and says why when they cannot get in. */
#ifndef ANALYZER_RECORDER_PRELOAD_H
#define ANALYZER_RECORDER_PRELOAD_H

/* Takes over an environment, and returns it with the libraries after the user's own. */
char **preload_add(char **envp);

/* Why a program, named as on a command line, recorded nothing, and what would work. Free it. */
char *preload_explain(const char *program);

#endif
