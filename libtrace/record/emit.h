/* What the preloads need of the recorder, beyond emberline.h. They link libemberline-recorder.so:
 * see host/forward.h. These symbols have a private version, and may change in any release.
 *
 * Use emberline.h's inline calls wherever one fits. Any thread may call any of this, also from a
 * signal handler unless noted. Nothing here changes errno, is a cancellation point or calls malloc.
 * Until the recorder has started, and when it is off, every call does nothing and returns 0.
 *
 * The recorder itself writes process_begin, process_end, thread_begin, thread_end, stalls, losses
 * and the scheduler's events, and the names that the kernel has for threads. It notices a fork by
 * itself, at the child's first event. */
#ifndef EMBER_RECORD_EMIT_H
#define EMBER_RECORD_EMIT_H

#include <emberline.h>
#include <emberline/events.h>
#include <stddef.h>

#ifndef EMBER_STATIC_
#pragma GCC visibility push(default)
#endif

/* Starts the recorder now if the environment asks for it, and says whether it is on. Its own
 * constructor does the same, but another library's may run first: so call this in a preload's
 * constructor and before a thread is created. Not from a signal handler or a lock's wrapper. */
bool ember_start(void);

/* Set while this thread runs the recorder's code that calls into libc, and for life on the
 * recorder's own threads. A wrapper that finds it set goes straight to the real function. */
extern __thread bool ember_inside __attribute__((tls_model("initial-exec")));

/* The clock of events, in units of its own. ember_now() is the same, inline, or 0 when off. */
uint64_t ember_read_clock(void);

/* Records an event at `ticks`, from ember_now(), or now if that is 0. A time before the thread's
 * previous event becomes that event's time. Fields left out are 0. None may be a text. */
void ember_emit_fields(uint64_t ticks, uint32_t type, const uint64_t *fields, uint32_t count);

/* An `info` event. The key is cut at 255 bytes. */
void ember_emit_info(const char *key, const char *value);

/* An `unseen` event, for when a preload has to stand back. `what` is cut at 255 bytes. */
void ember_emit_unseen(const char *what, const char *advice);

/* A task_spawn with every field. ember_task_spawn() and ember_task_create() are cheaper. */
ember_task ember_emit_spawn(ember_site site, bool spark, uint32_t role, uint64_t region);

/* The first of `count` consecutive task ids, for EMBER_EMIT(TASK_SPAWN, id, site). The top four
 * bits of a task id are 0. */
ember_task ember_reserve_tasks(uint32_t count);

/* For regions and keys: 1, 2, 3 and so on, across the process. */
uint64_t ember_fresh_id(void);

/* The thread's number in the trace. Like any event, this begins the thread if need be. */
uint32_t ember_thread_number(void);

/* Begins this thread, which must not have recorded yet, with the site that created it and the time
 * of that on CLOCK_MONOTONIC. It ends after its thread-local destructors, however it exits, and
 * just before that posts `end_key` unless 0. */
void ember_thread_begin(ember_site created_at, int64_t created_ns, uint64_t end_key);

/* Ends this thread now. Its later events are ignored. */
void ember_thread_end(void);

/* Whether the thread's innermost open event is a wait, idling or a collection, whoever wrote it. */
bool ember_is_waiting(void);

/* Whether the thread is between ember_worker_begin() and ember_worker_end(). */
bool ember_is_worker(void);

/* Whether the program itself has called ember_gc_begin(). */
bool ember_program_reports_gc(void);

/* Call before a seccomp filter is installed. It might kill a thread for asking the kernel about
 * itself, so from then on none does. */
void ember_beware_of_filter(void);

/* Call before _exit; exit() needs nothing. These three do nothing in a child of vfork. */
void ember_process_end(int status);

/* Call before an exec, and again if it returns. */
void ember_exec_begin(void);
void ember_exec_failed(void);

/* In place of the last, if the program stays but its seccomp filter forbids recording. From then on
 * the recorder makes no system call, nor does it start in the programs that this one starts. */
void ember_leave_for_sandbox(void);

/* Whether `record` wants GHC's runtime to write an eventlog. `fd` is then set to the file for it,
 * or to -1 if the user's own flags name one. */
bool ember_ask_for_eventlog(int *fd);

/* Calls work(argument) on a spare stack of 32 kB, with signals blocked. It is for anything that
 * needs more than a few hundred bytes, since the thread's stack may be nearly full or a small
 * fiber's. It costs two system calls, and it nests. Under Valgrind, or with no memory for a
 * spare stack, it is a plain call. */
void ember_on_side_stack(void (*work)(void *), void *argument);

/* Blocks of one size, without malloc or a lock. They are never unmapped. Leak checkers and
 * collectors do not scan them, so they must not hold the only pointer to something. */
struct ember_pool {
    size_t block_bytes;
    uint64_t free_blocks; /* starts as 0 */
};

/* A block with any contents, or NULL if there is no memory. */
void *ember_pool_take(struct ember_pool *pool);
void ember_pool_give(struct ember_pool *pool, void *block);

/* Says that the recorder's calls to libc now go past the program's sanitizer. The recorder then
 * never calls the sanitizer, and so may run on a thread that the sanitizer has not set up. */
void ember_bypass_sanitizer(void);

/* Asks Helgrind and DRD to report no race in the variables of the module that holds an address. */
void ember_hide_from_valgrind(const void *in_module);

enum ember_code {
    EMBER_CODE_RETURN, /* return addresses, innermost first: the place is a call */
    EMBER_CODE_ENTRY,  /* the place is the start of a function */
};

enum { EMBER_MAX_FRAMES = 12 };

/* The site of some code, or of a short backtrace. The first call takes a lock and some
 * microseconds; later ones are a hash look-up without a lock. The site is named `module+0xoffset`
 * until `record` has found its function, file and line. */
ember_site ember_site_of_frames(enum ember_code kind, const void *const *frames, uint32_t count);

/* Those look-ups' table. A word is the high bits of a backtrace's hash, above its site. */
enum { EMBER_CODE_SLOTS = 32768, EMBER_SITE_BITS = 19 };
extern uint64_t ember_code_cache[EMBER_CODE_SLOTS];

/* Call after dlclose, since other code may come to the same addresses. */
void ember_forget_code(void);

#ifndef EMBER_STATIC_
#pragma GCC visibility pop
#endif

static inline uint64_t ember_hash_code(enum ember_code kind, const void *const *frames,
                                       uint32_t count)
{
    uint64_t hash = (uint64_t)kind << 62;
    for (uint32_t i = 0; i < count; i++) {
        hash = (hash ^ (uintptr_t)frames[i]) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return hash;
}

static inline ember_site ember_site_of_code(enum ember_code kind, const void *address)
{
    const uint64_t hash = ember_hash_code(kind, &address, 1);
    /* Pairs with the release that fills the slot. */
    const uint64_t word =
        __atomic_load_n(&ember_code_cache[hash % EMBER_CODE_SLOTS], __ATOMIC_ACQUIRE);
    if (__builtin_expect((word ^ hash) >> EMBER_SITE_BITS == 0, 1))
        return (ember_site)word & ((1U << EMBER_SITE_BITS) - 1);
    const void *const frame = address;
    return ember_site_of_frames(kind, &frame, 1);
}

/* Whether a class of events, such as EMBER_CLASS_WAITS, is being recorded. One load. Unlike a
 * program that links the library, a preload is there to record, so it is expected to be. */
EMBER_INLINE_ bool ember_wants(uint32_t event_class)
{
    const uint32_t mask = event_class == EMBER_CLASS_ALWAYS ? (uint32_t)EMBER_ON_ : event_class;
    return __builtin_expect((__atomic_load_n(&ember_classes_v1, __ATOMIC_RELAXED) & mask) != 0, 1);
}

enum {
#define EMBER_EVENT(number, name, text, class_, meaning, fields)                                   \
    EMBER_CLASS_OF_##name = EMBER_CLASS_##class_,
#include "events.def"
};

EMBER_INLINE_ void ember_emit_now(uint32_t type, const uint64_t *fields, uint32_t count)
{
    if (count <= 1)
        ember_put1_(type, count == 1 ? fields[0] : 0);
    else if (count == 2)
        ember_put2_(type, fields[0], fields[1]);
    else if (count == 3)
        ember_put3_(type, fields[0], fields[1], fields[2]);
    else
        ember_emit_fields(0, type, fields, count);
}

/* Set among the classes while the clock is the CPU's counter. */
enum { EMBER_COUNTER_CLOCK = 1 << 28 };
_Static_assert((int)EMBER_COUNTER_CLOCK < (int)EMBER_RACES_, "emberline.h has the higher bits");

#define EMBER_EVENT(number, name, text, class_, meaning, fields)                                   \
    _Static_assert((int)EMBER_CLASS_##class_ < (int)EMBER_COUNTER_CLOCK, text);
#include "events.def"

EMBER_INLINE_ uint64_t ember_now(void)
{
    const uint32_t classes = __atomic_load_n(&ember_classes_v1, __ATOMIC_RELAXED);
    if (__builtin_expect((classes & EMBER_COUNTER_CLOCK) != 0, 1))
        return ember_counter_ticks_();
    return (classes & EMBER_ON_) != 0 ? ember_read_clock() : 0;
}

EMBER_INLINE_ void ember_emit_at(uint64_t ticks, uint32_t type, const uint64_t *fields,
                                 uint32_t count)
{
    struct ember_writer_ *const writer = __atomic_load_n(&ember_writer_v1, __ATOMIC_RELAXED);
    const uintptr_t words = count <= 1 ? 2 : 4;
    if (count > 3) {
        ember_emit_fields(ticks, type, fields, count);
        return;
    }
    if (__builtin_expect(ticks == 0 || !ember_take_(writer, words), 0)) {
        /* A copy, so that the fast way need not put the fields in memory. */
        const uint64_t copy[] = {count > 0 ? fields[0] : 0, count > 1 ? fields[1] : 0,
                                 count > 2 ? fields[2] : 0};
        ember_emit_fields(ticks, type, copy, count);
        return;
    }
    uint64_t *const slot = writer->next;
    slot[0] =
        ticks << EMBER_HEAD_BITS_ | (words > 2 ? (EMBER_LONG_ + 1U) << EMBER_TYPE_BITS_ : 0) | type;
    slot[1] = count > 0 ? fields[0] : 0;
    if (words > 2) {
        slot[2] = fields[1];
        slot[3] = count > 2 ? fields[2] : 0;
    }
    ember_nest_(writer, type);
    ember_give_(writer, slot + words);
}

/* ember_task_spawn(), at an earlier time from ember_now(). */
EMBER_INLINE_ ember_task ember_spawn_at(uint64_t ticks, ember_site site)
{
    struct ember_writer_ *const writer = __atomic_load_n(&ember_writer_v1, __ATOMIC_RELAXED);
    if (!ember_wants(EMBER_CLASS_TASKS))
        return 0;
    if (__builtin_expect(ticks == 0 || !ember_take_(writer, 2), 0)) {
        const uint64_t fields[] = {ember_reserve_tasks(1), site};
        ember_emit_fields(ticks, EMBER_EV_TASK_SPAWN, fields, 2);
        return fields[0];
    }
    const ember_task task = ++writer->last_task;
    uint64_t *const slot = writer->next;
    slot[0] = ticks << EMBER_HEAD_BITS_ | EMBER_SHORT_SPAWN_;
    slot[1] = ember_spawn_word_(task, site);
    ember_give_(writer, slot + 2);
    return task;
}

/* EMBER_EMIT(WAIT_BEGIN, EMBER_REASON_LOCK, (uintptr_t)mutex, site) records any event of the table
 * that has no text, if its class is wanted; if not, the fields are not evaluated. They come in the
 * table's order, and those left out are 0. Up to three are written inline. */
#define EMBER_EMIT(...) EMBER_EMIT_WITH_(ember_emit_now, (), __VA_ARGS__, )

/* The same, at an earlier time from ember_now(). */
#define EMBER_EMIT_AT(ticks, ...) EMBER_EMIT_WITH_(ember_emit_at, (ticks, ), __VA_ARGS__, )

#define EMBER_SPREAD_(...) __VA_ARGS__
#define EMBER_EMIT_WITH_(function, before, name, ...)                                              \
    do {                                                                                           \
        if (ember_wants(EMBER_CLASS_OF_##name)) {                                                  \
            const uint64_t ember_list_[] = {0, __VA_ARGS__};                                       \
            enum { EMBER_LISTED_ = sizeof ember_list_ / sizeof ember_list_[0] - 1 };               \
            _Static_assert((int)EMBER_LISTED_ <= (int)EMBER_FIELDS_##name, "too many fields");     \
            _Static_assert((int)EMBER_EV_##name < (int)EMBER_SHORT_SPAWN_, "no room in a stamp");  \
            function(EMBER_SPREAD_ before EMBER_EV_##name, ember_list_ + 1, EMBER_LISTED_);        \
        }                                                                                          \
    } while (0)

#endif
