/* The preload's start, and the ways out of a process image that run no destructor. */
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "preload/threads/boehm.h"
#include "preload/threads/checkers.h"
#include "preload/threads/ghc.h"
#include "preload/threads/jvm/agent.h"
#include "preload/threads/locks.h"
#include "preload/threads/once.h"
#include "preload/threads/python.h"
#include "preload/threads/runtime.h"
#include "preload/threads/self.h"

/* The kernel maps nothing else within this distance of the first thread's stack, whatever its
 * limit. */
#define SURE_STACK_BYTES ((rlim_t)128 << 20)

/* The recorder would notice a fork only at the child's first wait, and miss its work until then. */
static void begin_child(void)
{
    ember_thread_number();
}

__attribute__((constructor)) static void start(void)
{
    real_find_all();
    if (!ember_start())
        return;
    checkers_hide_emberline();
    locks_start();
    once_start();
    struct rlimit stack;
    /* The kernel's random bytes lie just above the first frame. */
    if (gettid() == getpid() && getrlimit(RLIMIT_STACK, &stack) == 0 && self_ensure())
        site_set_stack(&self->sites, getauxval(AT_RANDOM),
                       stack.rlim_cur < SURE_STACK_BYTES ? stack.rlim_cur : SURE_STACK_BYTES);
    pthread_atfork(NULL, NULL, begin_child);
    boehm_attach_if_linked();
    ghc_attach_if_linked();
    jvm_attach_if_linked();
    python_attach_if_linked();
}

/* A handle is the module's link_map. Most calls only drop one reference of several, and while the
 * module stays loaded, so does all that it needs. */
REAL_EXPORT int dlclose(void *module)
{
    void *const within = module != NULL ? ((const struct link_map *)module)->l_ld : NULL;
    const int result = REAL(dlclose)(module);
    struct dl_find_object found;
    if (_dl_find_object(within, &found) != 0 || found.dlfo_link_map != module) {
        site_forget_all();
        runtime_forget_all();
    }
    return result;
}

#define WRAP_EXIT(name)                                                                            \
    REAL_EXPORT void name(int status)                                                              \
    {                                                                                              \
        ember_process_end(status);                                                                 \
        REAL(name)(status);                                                                        \
        __builtin_unreachable();                                                                   \
    }

#define WRAP_EXEC(name, parameters, arguments)                                                     \
    static int call_##name parameters                                                              \
    {                                                                                              \
        ember_exec_begin();                                                                        \
        const int result = REAL(name) arguments;                                                   \
        ember_exec_failed();                                                                       \
        return result;                                                                             \
    }                                                                                              \
    REAL_EXPORT int name parameters                                                                \
    {                                                                                              \
        return call_##name arguments;                                                              \
    }

/* A list of arguments cannot be passed on, so it goes to the form that takes an array. The list is
 * read as glibc reads it: the first word, which may be NULL, and then up to the next NULL. */
#define WRAP_EXEC_LIST(name, call)                                                                 \
    REAL_EXPORT int name(const char *path, const char *first, ...)                                 \
    {                                                                                              \
        va_list list;                                                                              \
        va_start(list, first);                                                                     \
        size_t count = 1;                                                                          \
        while (va_arg(list, char *) != NULL)                                                       \
            count++;                                                                               \
        va_end(list);                                                                              \
        char *words[count + 1];                                                                    \
        words[0] = (char *)first;                                                                  \
        va_start(list, first);                                                                     \
        for (size_t i = 1; i <= count; i++)                                                        \
            words[i] = va_arg(list, char *);                                                       \
        const int result = call;                                                                   \
        va_end(list);                                                                              \
        return result;                                                                             \
    }

/* clang-format off */
WRAP_EXIT(_exit)
WRAP_EXIT(_Exit)

WRAP_EXEC(execv, (const char *path, char *const *words), (path, words))
WRAP_EXEC(execvp, (const char *path, char *const *words), (path, words))
WRAP_EXEC(execve, (const char *path, char *const *words, char *const *env), (path, words, env))
WRAP_EXEC(execvpe, (const char *path, char *const *words, char *const *env), (path, words, env))
WRAP_EXEC(fexecve, (int fd, char *const *words, char *const *env), (fd, words, env))
WRAP_EXEC(execveat, (int fd, const char *path, char *const *words, char *const *env, int flags),
          (fd, path, words, env, flags))
WRAP_EXEC_LIST(execl, call_execv(path, words))
WRAP_EXEC_LIST(execlp, call_execvp(path, words))
WRAP_EXEC_LIST(execle, call_execve(path, words, va_arg(list, char *const *)))
/* clang-format on */
