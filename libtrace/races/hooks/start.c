/* The detector's start and end, and forks. */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <unistd.h>

#include "races/core/report.h"
#include "races/hooks/hook.h"

bool detector_has_started;

/* If the program finds one of these elsewhere, the detector would see only a part of the run. */
static bool comes_first(void)
{
    static const char *const names[] = {"__tsan_read4", "pthread_create", "GOMP_parallel",
                                        "__kmpc_fork_call", "ember_spawn_v1"};
    const uint64_t own = module_address((uintptr_t)&detector_has_started).module;
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
        void *const found = dlsym(RTLD_DEFAULT, names[i]);
        Dl_info info;
        const ElfW(Sym) *symbol = NULL;
        /* An executable that takes a function's address holds a stub for it. */
        const bool is_stub = dladdr1(found, &info, (void **)&symbol, RTLD_DL_SYMENT) != 0 &&
                             symbol != NULL && symbol->st_shndx == SHN_UNDEF;
        if (module_address((uintptr_t)found).module != own && !is_stub)
            return false;
    }
    return true;
}

static void after_fork_in_child(void)
{
    const int saved_errno = errno;
    report_open();
    threads_forget_others();
    threads_admit();
    errno = saved_errno;
}

__attribute__((constructor)) void detector_start(void)
{
    /* Nothing can be read from the environment before libc has been set up. */
    if (detector_has_started || environ == NULL)
        return;
    const int saved_errno = errno;
    detector_has_started = true;
    real_find_all();
    report_open();
    shadow_init();
    chain_init();
    order_init();
    history_init();
    threads_init();
    INSIDE (thread)
        modules_refresh();
    pthread_atfork(threads_exclude, threads_admit, after_fork_in_child);
    /* Under `emberline record`, the switch of the C API is the recorder's. */
    if (comes_first())
        api_start();
    else
        note(RACE_NOTE_DISPLACED);
    errno = saved_errno;
}

__attribute__((destructor)) static void finish(void)
{
    IF_OUTSIDE (thread)
        modules_refresh();
    for (struct thread *thread = threads_first(); thread != NULL; thread = thread->next)
        thread_flush_counts(thread);
}
