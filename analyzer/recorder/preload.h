/* Gets the recorder's libraries into a program. */
#ifndef ANALYZER_RECORDER_PRELOAD_H
#define ANALYZER_RECORDER_PRELOAD_H

/* Takes over an environment, and returns it with the libraries after the user's own. */
char **preload_add(char **envp);

/* A sentence on why no program can load the libraries and what to do, or NULL if they can. */
const char *preload_installation_fault(void);

#endif
