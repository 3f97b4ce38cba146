#include "record/host/sanitizer.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "record/common/valgrind.h"
#include "record/emit.h"

/* These are NULL unless the program has ThreadSanitizer, or for the last one MemorySanitizer. */
void AnnotateIgnoreWritesBegin(const char *file, int line) __attribute__((weak));
void AnnotateIgnoreWritesEnd(const char *file, int line) __attribute__((weak));
void AnnotateBenignRaceSized(const char *file, int line, const void *start, size_t size_bytes,
                             const char *reason) __attribute__((weak));
void __tsan_init(void) __attribute__((weak));
void __msan_unpoison(const volatile void *start, size_t size_bytes) __attribute__((weak));

static atomic_bool is_bypassed;

/* How many of this thread's calls to hide it have been passed on and not yet undone. */
static __thread uint8_t hidden_depth __attribute__((tls_model("initial-exec")));

void ember_bypass_sanitizer(void)
{
    atomic_store(&is_bypassed, true);
}

bool ember_sanitizer_is_bypassed(void)
{
    return atomic_load(&is_bypassed);
}

static bool must_tell_thread_sanitizer(void)
{
    return !EMBER_IS_SANITIZED && AnnotateIgnoreWritesBegin != NULL &&
           !ember_sanitizer_is_bypassed();
}

/* ThreadSanitizer does so if the parent had more than one thread, and the flush thread counts. */
bool ember_sanitizer_forbids_threads_after_fork(void)
{
    if (EMBER_IS_SANITIZED || __tsan_init == NULL)
        return false;
    const char *const options = getenv("TSAN_OPTIONS");
    return options == NULL || strstr(options, "die_after_fork=0") == NULL;
}

void ember_hide_thread(bool hides)
{
    if (hides && must_tell_thread_sanitizer()) {
        hidden_depth++;
        AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    } else if (!hides && hidden_depth > 0) {
        hidden_depth--;
        AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
    }
}

void ember_hide_memory(const void *start, size_t size_bytes)
{
    if (must_tell_thread_sanitizer())
        AnnotateBenignRaceSized(__FILE__, __LINE__, start, size_bytes, "emberline");
    /* The sanitizer did not see this being mapped, and may remember what lay here before. */
    if (__msan_unpoison != NULL && ember_sanitizer_is_bypassed())
        __msan_unpoison(start, size_bytes);
}

void ember_hide_from_valgrind(const void *in_module)
{
    struct dl_find_object module;
    if (ember_valgrind_is_running() && _dl_find_object((void *)in_module, &module) == 0)
        ember_valgrind_ignore(module.dlfo_map_start,
                              (uintptr_t)module.dlfo_map_end - (uintptr_t)module.dlfo_map_start);
}

void ember_hide_own_variables(void)
{
#ifndef EMBER_STATIC_ /* or else the module is the program's too */
    ember_hide_from_valgrind(&is_bypassed);
#endif
}
