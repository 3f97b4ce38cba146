/* Records what a parallel program's threads and tasks do. Link with `pkg-config emberline`.
 *
 * There is no set-up call. Nothing is recorded unless EMBERLINE_TRACE names a file or the program
 * runs under `emberline record`; until then a call is a load and a branch. -DEMBER_DISABLE compiles
 * every call away. Any thread may make any call, also from a signal handler, and none changes
 * errno. Each call is also a plain function of the library, for other languages. */
#ifndef EMBERLINE_H
#define EMBERLINE_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef uint64_t ember_task; /* unique in its process; 0 when tasks are not recorded */
typedef uint32_t ember_site; /* a name, file and line; 0 is none */

/* Why a spark will never run. */
typedef enum ember_fate {
    EMBER_FIZZLED = 1,    /* a thread that needed its result did the work first */
    EMBER_DUD = 2,        /* it was done before it was spawned */
    EMBER_OVERFLOWED = 3, /* the pool had no room */
    EMBER_GCD = 4         /* nothing needed it */
} ember_fate;

/* Why a thread waits, or a task is suspended. */
typedef enum ember_reason {
    EMBER_JOIN = 1,
    EMBER_BARRIER = 2,
    EMBER_LOCK = 3,
    EMBER_CONDITION = 4,
    EMBER_IO = 5,
    EMBER_YIELD = 6,
    EMBER_SLEEP = 7,
    EMBER_MESSAGE = 8
} ember_reason;

/* Whom a collection stops. */
typedef enum ember_scope { EMBER_WORLD = 0, EMBER_THREAD = 1 } ember_scope;

#define EMBER_INLINE_ extern __inline__ __attribute__((__gnu_inline__, __always_inline__))
#if defined(EMBER_DISABLE)
#define EMBER_CALL_ static __inline__ __attribute__((__always_inline__, __unused__))
#elif !defined(EMBER_CALL_)
#define EMBER_CALL_ EMBER_INLINE_
#endif

#ifndef EMBER_STATIC_
#pragma GCC visibility push(default)
#endif

/* Whether anything is being recorded. */
EMBER_CALL_ bool ember_enabled(void);

/* Returns once all events recorded before it are in the file. */
EMBER_CALL_ void ember_flush(void);

/* Texts are copied at the call. */
EMBER_CALL_ void ember_thread_name(const char *name);
EMBER_CALL_ void ember_mark(const char *text);

/* A worker's time outside tasks, waits, idling and collections is scheduler overhead. */
EMBER_CALL_ void ember_worker_begin(void);
EMBER_CALL_ void ember_worker_end(void);

/* EMBER_SITE("name") is a site at this line. A runtime passes on its caller's site, so that reports
 * name the user's line. ember_site_new() makes one at run time, and copies the strings. */
EMBER_CALL_ ember_site ember_site_new(const char *name, const char *file, uint32_t line);

/* A new task, as a child of what runs here: a spark, offered to any thread, or one that is not. */
EMBER_CALL_ ember_task ember_task_spawn(ember_site site);
EMBER_CALL_ ember_task ember_task_create(ember_site site);
#define EMBER_SPAWN(name) ember_task_spawn(EMBER_SITE(name))

/* Starts or resumes a task here. What was running here resumes when it stops. A thread that needed
 * the result before anyone started the spark claims it instead. */
EMBER_CALL_ void ember_task_run(ember_task task);
EMBER_CALL_ void ember_task_claim(ember_task task);

/* A suspended task leaves this thread, and may resume on any. A discarded spark never runs. */
EMBER_CALL_ void ember_task_suspend(ember_task task, ember_reason reason);
EMBER_CALL_ void ember_task_done(ember_task task);
EMBER_CALL_ void ember_task_discard(ember_task task, ember_fate fate);

/* `after` cannot start until `before` is done, and receives `bytes` from it. */
EMBER_CALL_ void ember_task_depend(ember_task before, ember_task after, uint64_t bytes);

/* What runs here goes on only because `task` is done. Call it when the wait is over. */
EMBER_CALL_ void ember_task_join(ember_task task, uint64_t bytes);

/* An edge without tasks: what follows an await comes after what preceded each post of its key. */
EMBER_CALL_ void ember_post(uint64_t key, uint64_t bytes);
EMBER_CALL_ void ember_await(uint64_t key);

/* The thread waits, asleep or spinning. `object` is what for: an address or a number. */
EMBER_CALL_ void ember_wait_begin(ember_reason reason);
EMBER_CALL_ void ember_wait_on(ember_reason reason, uint64_t object, ember_site site);
EMBER_CALL_ void ember_wait_end(void);
#define EMBER_WAIT_ON(reason, object) ember_wait_on(reason, (uintptr_t)(object), EMBER_SITE(""))

/* The thread has nothing to do. */
EMBER_CALL_ void ember_idle_begin(void);
EMBER_CALL_ void ember_idle_end(void);

EMBER_CALL_ void ember_gc_begin(uint32_t generation, ember_scope scope);
EMBER_CALL_ void ember_gc_end(void);

/* A labelled interval of one thread. Spans nest, and change no state. */
EMBER_CALL_ void ember_span_begin(ember_site site);
EMBER_CALL_ void ember_span_end(void);
#define EMBER_SPAN_BEGIN(name) ember_span_begin(EMBER_SITE(name))

EMBER_CALL_ void ember_counter(ember_site site, int64_t value);
#define EMBER_COUNTER(name, value) ember_counter(EMBER_SITE(name), value)

/* These three matter only to `emberline races`. It leaves out what a task does between the first
 * two, such as a scheduler's work on its queues. They nest. Call the third when an allocator of
 * your own hands out memory again. */
EMBER_CALL_ void ember_unchecked_begin(void);
EMBER_CALL_ void ember_unchecked_end(void);
EMBER_CALL_ void ember_memory_reused(const void *start, uint64_t bytes);

/* The rest is the implementation. Use no name that ends in _ or _v1. Programs are compiled with it,
 * so it can never change: a different inline path needs new names, beside these. */

#ifdef EMBER_DISABLE

#define EMBER_SITE(name) ((void)sizeof("" name), (ember_site)0)
#define EMBER_WHEN_(classes, value, call) ((void)sizeof(call), (value))
#define EMBER_IF_(classes, call) ((void)sizeof((call), 0))

#else

#define EMBER_WHEN_(classes, value, call) (ember_wants_(classes) ? (call) : (value))
#define EMBER_IF_(classes, call) (ember_wants_(classes) ? (call) : (void)0)

#define EMBER_SITE_HERE_(name)                                                                     \
    static struct ember_place_ ember_here_ = {"" name, __FILE__, __LINE__, 0}
#if defined(__cplusplus) && __cplusplus >= 201103L
#define EMBER_SITE(name)                                                                           \
    ([]() -> ember_site {                                                                          \
        EMBER_SITE_HERE_(name);                                                                    \
        return ember_site_at_(&ember_here_);                                                       \
    }())
#else
#define EMBER_SITE(name)                                                                           \
    (__extension__({                                                                               \
        EMBER_SITE_HERE_(name);                                                                    \
        ember_site_at_(&ember_here_);                                                              \
    }))
#endif

#endif

enum {
    EMBER_TASKS_ = 1,
    EMBER_WAITS_ = 2,
    EMBER_IDLE_ = 4,
    EMBER_GC_ = 8,
    EMBER_SPANS_ = 16,
    EMBER_COUNTERS_ = 32,
    EMBER_MARKS_ = 64,
    EMBER_RACES_ = 1 << 29,
    EMBER_ON_ = 1 << 30,

    EMBER_THREAD_NAME_ = 5,
    EMBER_WORKER_BEGIN_ = 6,
    EMBER_WORKER_END_ = 7,
    EMBER_TASK_RUN_ = 9,
    EMBER_TASK_CLAIM_ = 10,
    EMBER_TASK_SUSPEND_ = 11,
    EMBER_TASK_DONE_ = 12,
    EMBER_TASK_DISCARD_ = 13,
    EMBER_TASK_DEPEND_ = 14,
    EMBER_TASK_JOIN_ = 15,
    EMBER_POST_ = 16,
    EMBER_AWAIT_ = 17,
    EMBER_WAIT_BEGIN_ = 18,
    EMBER_WAIT_END_ = 19,
    EMBER_IDLE_BEGIN_ = 20,
    EMBER_IDLE_END_ = 21,
    EMBER_GC_BEGIN_ = 22,
    EMBER_GC_END_ = 23,
    EMBER_SPAN_BEGIN_ = 24,
    EMBER_SPAN_END_ = 25,
    EMBER_COUNTER_ = 26,
    EMBER_MARK_ = 27,

    /* These are no events. Only the race detector, which sets EMBER_RACES_, is ever given them. */
    EMBER_UNCHECKED_ = 125,
    EMBER_MEMORY_REUSED_ = 126,

    /* An event is one or more slots of two words. The first word is a stamp: 52 bits of the clock,
     * a tag of 5 bits and a type of 7. The second is the first field. A tag under EMBER_LONG_ is
     * the second field; EMBER_LONG_ + n says that n more slots hold the other fields. */
    EMBER_TYPE_BITS_ = 7,
    EMBER_HEAD_BITS_ = 12,
    EMBER_LONG_ = 24,

    /* A spawn in one slot: the site above the low bits of the id, and `spark` as the tag. */
    EMBER_SHORT_SPAWN_ = 127,
    EMBER_COUNT_BITS_ = 40
};

struct ember_place_ {
    const char *name, *file;
    uint32_t line;
    ember_site site; /* 0 until its first use */
};

/* One thread's end of its ring. All zero, as it is in a forked child, has no room. */
struct ember_writer_ {
    uint64_t *next;
    uintptr_t limit;
    uint64_t **published;
    ember_task last_task;
    uint64_t nesting; /* a stack of bits, one for each open event: 0 for a task, else 1 */
};

extern uint32_t ember_classes_v1;

/* The thread's writer. It is null before the thread's first event, and while an event is being
 * written, so that a signal handler takes the slow path. */
extern __thread struct ember_writer_ *ember_writer_v1 __attribute__((tls_model("initial-exec")));

void ember_put_v1(uint32_t head, uint64_t first, uint64_t second, uint64_t third);
ember_task ember_spawn_v1(ember_site site, uint32_t tag);
void ember_text_v1(uint32_t type, const char *text);
ember_site ember_site_v1(const char *name, const char *file, uint32_t line);
void ember_gc_v1(uint32_t generation, uint32_t scope);
void ember_flush_v1(void);

#ifndef EMBER_STATIC_
#pragma GCC visibility pop
#endif

EMBER_INLINE_ bool ember_wants_(uint32_t classes)
{
    return __builtin_expect((__atomic_load_n(&ember_classes_v1, __ATOMIC_RELAXED) & classes) != 0,
                            0);
}

/* Reads the CPU's time counter. Where that is missing or unreliable, the library gives no writer
 * any room, so every event takes the slow path and this is never used. */
EMBER_INLINE_ uint64_t ember_counter_ticks_(void)
{
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return 0;
#endif
}

/* Takes the writer for one event, if its ring has room for so many words. ember_give_() puts it
 * back. */
EMBER_INLINE_ bool ember_take_(struct ember_writer_ *writer, uintptr_t words)
{
    if (__builtin_expect(!writer, 0))
        return false;
    __atomic_store_n(&ember_writer_v1, (struct ember_writer_ *)0, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (__builtin_expect((uintptr_t)writer->next + words * sizeof(uint64_t) <= writer->limit, 1))
        return true;
    __atomic_store_n(&ember_writer_v1, writer, __ATOMIC_RELAXED);
    return false;
}

/* Publishes the event, and puts the writer back. The release pairs with the drainer's acquiring
 * load. */
EMBER_INLINE_ void ember_give_(struct ember_writer_ *writer, uint64_t *next)
{
    writer->next = next;
    __atomic_store_n(writer->published, next, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    __atomic_store_n(&ember_writer_v1, writer, __ATOMIC_RELAXED);
}

/* Tracks whether the innermost open event is a task. The wrappers of locks and I/O use that to
 * record nothing inside a wait that the program has announced itself. */
EMBER_INLINE_ void ember_nest_(struct ember_writer_ *writer, uint32_t type)
{
    if (type == EMBER_TASK_RUN_ || type == EMBER_TASK_CLAIM_)
        writer->nesting <<= 1;
    else if (type == EMBER_WAIT_BEGIN_ || type == EMBER_IDLE_BEGIN_ || type == EMBER_GC_BEGIN_)
        writer->nesting = writer->nesting << 1 | 1;
    else if (type == EMBER_TASK_DONE_ || type == EMBER_TASK_SUSPEND_ || type == EMBER_WAIT_END_ ||
             type == EMBER_IDLE_END_ || type == EMBER_GC_END_)
        writer->nesting >>= 1;
}

EMBER_INLINE_ void ember_put_(uint32_t type, uint32_t tag, uint64_t first, uint64_t second,
                              uint64_t third)
{
    const uint32_t head = tag << EMBER_TYPE_BITS_ | type;
    const uintptr_t words = tag < EMBER_LONG_ ? 2 : 4;
    struct ember_writer_ *const writer = __atomic_load_n(&ember_writer_v1, __ATOMIC_RELAXED);
    if (ember_take_(writer, words)) {
        uint64_t *const slot = writer->next;
        slot[0] = ember_counter_ticks_() << EMBER_HEAD_BITS_ | head;
        slot[1] = first;
        if (words > 2) {
            slot[2] = second;
            slot[3] = third;
        }
        ember_nest_(writer, type);
        ember_give_(writer, slot + words);
    } else {
        ember_put_v1(head, first, second, third);
    }
}

EMBER_INLINE_ void ember_put1_(uint32_t type, uint64_t first)
{
    ember_put_(type, 0, first, 0, 0);
}

EMBER_INLINE_ void ember_put3_(uint32_t type, uint64_t first, uint64_t second, uint64_t third)
{
    ember_put_(type, EMBER_LONG_ + 1, first, second, third);
}

EMBER_INLINE_ void ember_put2_(uint32_t type, uint64_t first, uint64_t second)
{
    if (second < EMBER_LONG_)
        ember_put_(type, (uint32_t)second, first, 0, 0);
    else
        ember_put3_(type, first, second, 0);
}

EMBER_INLINE_ uint64_t ember_spawn_word_(ember_task task, uint64_t site)
{
    return site << EMBER_COUNT_BITS_ | (task & ((UINT64_C(1) << EMBER_COUNT_BITS_) - 1));
}

EMBER_INLINE_ ember_task ember_spawn_(ember_site site, uint32_t tag)
{
    struct ember_writer_ *const writer = __atomic_load_n(&ember_writer_v1, __ATOMIC_RELAXED);
    if (ember_take_(writer, 2)) {
        const ember_task task = ++writer->last_task;
        uint64_t *const slot = writer->next;
        slot[0] = ember_counter_ticks_() << EMBER_HEAD_BITS_ | tag << EMBER_TYPE_BITS_ |
                  EMBER_SHORT_SPAWN_;
        slot[1] = ember_spawn_word_(task, site);
        ember_give_(writer, slot + 2);
        return task;
    }
    return ember_spawn_v1(site, tag);
}

/* The acquire pairs with the release, so that a site is in the table before any event names it. */
EMBER_INLINE_ ember_site ember_site_at_(struct ember_place_ *place)
{
    ember_site site = 0;
    if (ember_wants_(EMBER_ON_)) {
        site = __atomic_load_n(&place->site, __ATOMIC_ACQUIRE);
        if (__builtin_expect(site == 0, 0)) {
            site = ember_site_v1(place->name, place->file, place->line);
            __atomic_store_n(&place->site, site, __ATOMIC_RELEASE);
        }
    }
    return site;
}

/* clang-format off */
EMBER_CALL_ bool ember_enabled(void)
    { return EMBER_WHEN_(EMBER_ON_, false, true); }
EMBER_CALL_ void ember_flush(void)
    { EMBER_IF_(EMBER_ON_, ember_flush_v1()); }
EMBER_CALL_ void ember_thread_name(const char *name)
    { EMBER_IF_(EMBER_ON_, ember_text_v1(EMBER_THREAD_NAME_, name)); }
EMBER_CALL_ void ember_mark(const char *text)
    { EMBER_IF_(EMBER_MARKS_, ember_text_v1(EMBER_MARK_, text)); }
EMBER_CALL_ void ember_worker_begin(void)
    { EMBER_IF_(EMBER_ON_, ember_put_v1(EMBER_WORKER_BEGIN_, 0, 0, 0)); }
EMBER_CALL_ void ember_worker_end(void)
    { EMBER_IF_(EMBER_ON_, ember_put_v1(EMBER_WORKER_END_, 0, 0, 0)); }
EMBER_CALL_ ember_site ember_site_new(const char *name, const char *file, uint32_t line)
    { return EMBER_WHEN_(EMBER_ON_, 0U, ember_site_v1(name, file, line)); }
EMBER_CALL_ ember_task ember_task_spawn(ember_site site)
    { return EMBER_WHEN_(EMBER_TASKS_, 0U, ember_spawn_(site, 0)); }
EMBER_CALL_ ember_task ember_task_create(ember_site site)
    { return EMBER_WHEN_(EMBER_TASKS_, 0U, ember_spawn_(site, 1)); }
EMBER_CALL_ void ember_task_run(ember_task task)
    { EMBER_IF_(EMBER_TASKS_, ember_put1_(EMBER_TASK_RUN_, task)); }
EMBER_CALL_ void ember_task_claim(ember_task task)
    { EMBER_IF_(EMBER_TASKS_, ember_put1_(EMBER_TASK_CLAIM_, task)); }
EMBER_CALL_ void ember_task_suspend(ember_task task, ember_reason reason)
    { EMBER_IF_(EMBER_TASKS_, ember_put2_(EMBER_TASK_SUSPEND_, task, reason)); }
EMBER_CALL_ void ember_task_done(ember_task task)
    { EMBER_IF_(EMBER_TASKS_, ember_put1_(EMBER_TASK_DONE_, task)); }
EMBER_CALL_ void ember_task_discard(ember_task task, ember_fate fate)
    { EMBER_IF_(EMBER_TASKS_, ember_put2_(EMBER_TASK_DISCARD_, task, fate)); }
EMBER_CALL_ void ember_task_depend(ember_task before, ember_task after, uint64_t bytes)
    { EMBER_IF_(EMBER_TASKS_, ember_put3_(EMBER_TASK_DEPEND_, before, after, bytes)); }
EMBER_CALL_ void ember_task_join(ember_task task, uint64_t bytes)
    { EMBER_IF_(EMBER_TASKS_, ember_put2_(EMBER_TASK_JOIN_, task, bytes)); }
EMBER_CALL_ void ember_post(uint64_t key, uint64_t bytes)
    { EMBER_IF_(EMBER_TASKS_, ember_put2_(EMBER_POST_, key, bytes)); }
EMBER_CALL_ void ember_await(uint64_t key)
    { EMBER_IF_(EMBER_TASKS_, ember_put1_(EMBER_AWAIT_, key)); }
EMBER_CALL_ void ember_wait_begin(ember_reason reason)
    { EMBER_IF_(EMBER_WAITS_, ember_put1_(EMBER_WAIT_BEGIN_, reason)); }
EMBER_CALL_ void ember_wait_on(ember_reason reason, uint64_t object, ember_site site)
    { EMBER_IF_(EMBER_WAITS_, ember_put3_(EMBER_WAIT_BEGIN_, reason, object, site)); }
EMBER_CALL_ void ember_wait_end(void)
    { EMBER_IF_(EMBER_WAITS_, ember_put1_(EMBER_WAIT_END_, 0)); }
EMBER_CALL_ void ember_idle_begin(void)
    { EMBER_IF_(EMBER_IDLE_, ember_put1_(EMBER_IDLE_BEGIN_, 0)); }
EMBER_CALL_ void ember_idle_end(void)
    { EMBER_IF_(EMBER_IDLE_, ember_put1_(EMBER_IDLE_END_, 0)); }
EMBER_CALL_ void ember_gc_begin(uint32_t generation, ember_scope scope)
    { EMBER_IF_(EMBER_GC_, ember_gc_v1(generation, scope)); }
EMBER_CALL_ void ember_gc_end(void)
    { EMBER_IF_(EMBER_GC_, ember_put1_(EMBER_GC_END_, 0)); }
EMBER_CALL_ void ember_span_begin(ember_site site)
    { EMBER_IF_(EMBER_SPANS_, ember_put1_(EMBER_SPAN_BEGIN_, site)); }
EMBER_CALL_ void ember_span_end(void)
    { EMBER_IF_(EMBER_SPANS_, ember_put1_(EMBER_SPAN_END_, 0)); }
EMBER_CALL_ void ember_counter(ember_site site, int64_t value)
    { EMBER_IF_(EMBER_COUNTERS_, ember_put2_(EMBER_COUNTER_, site, (uint64_t)value)); }
EMBER_CALL_ void ember_unchecked_begin(void)
    { EMBER_IF_(EMBER_RACES_, ember_put_v1(EMBER_UNCHECKED_, 1, 0, 0)); }
EMBER_CALL_ void ember_unchecked_end(void)
    { EMBER_IF_(EMBER_RACES_, ember_put_v1(EMBER_UNCHECKED_, 0, 0, 0)); }
EMBER_CALL_ void ember_memory_reused(const void *start, uint64_t bytes)
    { EMBER_IF_(EMBER_RACES_, ember_put_v1(EMBER_MEMORY_REUSED_, (uintptr_t)start, bytes, 0)); }
/* clang-format on */

#ifdef __cplusplus
}
#endif
#endif
