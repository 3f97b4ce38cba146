#include "model/wait_reasons.h"

#include <glib.h>
#include <string.h>

#include "base/wildcard.h"

enum { DEEPEST_FRAME = 24 }; /* inlined frames count, and a library has many */

struct named_reason {
    const char *pattern;
    uint32_t reason;
};

/* A wait for an initialization that another thread is running is a wait for that thread's work. */
static const struct named_reason library_functions[] = {
    {"*RwLock*::*_contended", EMBER_REASON_LOCK}, /* Rust */
    {"*Mutex*::lock_contended", EMBER_REASON_LOCK},
    {"*parking_lot::raw_mutex::*::lock_slow*", EMBER_REASON_LOCK},
    {"*parking_lot::raw_rwlock::*::lock_*_slow*", EMBER_REASON_LOCK},
    {"*parking_lot::raw_rwlock::*::wait_for_readers*", EMBER_REASON_LOCK},
    {"g_*bit_lock*", EMBER_REASON_LOCK},
    {"QBasicMutex::lockInternal", EMBER_REASON_LOCK},
    {"boost::shared_mutex::lock*", EMBER_REASON_LOCK},
    {"std::*__shared_mutex_base::lock*", EMBER_REASON_LOCK},
    {"std::*barrier*::wait", EMBER_REASON_BARRIER},
    {"std::*::arrive_and_wait", EMBER_REASON_BARRIER},
    {"*::barrier::Barrier*::wait", EMBER_REASON_BARRIER},
    {"boost::barrier::*wait", EMBER_REASON_BARRIER},
    {"__cxa_guard_acquire", EMBER_REASON_JOIN},
    {"*::once::*Once*::call", EMBER_REASON_JOIN},
    {"*::once::Once::call_inner", EMBER_REASON_JOIN},
    {"g_once_*", EMBER_REASON_JOIN},
};

/* A program's own barrier is known by its name, in lower case. */
static const char *const own_barriers[] = {"barrier", "*_barrier", "*barrier*wait",
                                           "*barrier*::sync"};

/* Some libraries are compiled into the program, and so their frames do not count as the system's.
 */
static bool is_librarys(const ember_frame_info *frame)
{
    return frame->system || g_str_has_prefix(frame->name, "boost::") ||
           strstr(frame->name, "parking_lot") != NULL;
}

static uint32_t reason_of_own(const char *function)
{
    g_autofree char *name = g_ascii_strdown(function, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(own_barriers); i++)
        if (wildcard_matches(own_barriers[i], name))
            return EMBER_REASON_BARRIER;
    return EMBER_REASON_CONDITION;
}

/* Looks outwards as far as the program's own call. What lies beyond that only ran the program. */
static uint32_t find_reason(const ember_trace *trace, uint32_t number)
{
    const ember_stack_info *stack = ember_trace_stack(trace, number);
    for (uint32_t depth = 0; stack->frame != NULL && depth < DEEPEST_FRAME; depth++) {
        for (size_t i = 0; i < G_N_ELEMENTS(library_functions); i++)
            if (wildcard_matches(library_functions[i].pattern, stack->frame->name))
                return library_functions[i].reason;
        if (!is_librarys(stack->frame))
            return reason_of_own(stack->frame->name);
        stack = ember_trace_stack(trace, stack->caller);
    }
    return EMBER_REASON_CONDITION;
}

uint32_t wait_reason_behind_condition(struct wait_reasons *reasons, const ember_trace *trace,
                                      uint32_t stack)
{
    if (stack == 0)
        return EMBER_REASON_CONDITION;
    const size_t at = stack % G_N_ELEMENTS(reasons->known);
    if (reasons->known[at].stack != stack) {
        reasons->known[at].stack = stack;
        reasons->known[at].reason = find_reason(trace, stack);
    }
    return reasons->known[at].reason;
}
