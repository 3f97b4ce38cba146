/* Starts a thread of `record`'s own. `record` shares the program's limits, so the size of the stack
 * does not follow `ulimit -s`: libdw needs more than a small one, and a large one would use up
 * `ulimit -v`. */
#ifndef ANALYZER_RECORDER_THREAD_H
#define ANALYZER_RECORDER_THREAD_H

#include <pthread.h>

/* Returns 0 or an errno. */
static inline int recorder_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
                                        void *user)
{
    enum { STACK_BYTES = 4 << 20 };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    const int error = pthread_create(thread, &attributes, run, user);
    pthread_attr_destroy(&attributes);
    if (error == 0)
        pthread_setname_np(*thread, name);
    return error;
}

#endif
