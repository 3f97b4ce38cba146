/* What the detector keeps for each thread, and for the task that the thread runs.
 *
 * The fast path of an access reads only the thread's own fields and one cell. All other work is
 * done between thread_enter() and thread_leave(), where no collection can run. The program's own
 * code, and calls that block, must be outside. */
#ifndef EMBER_RACES_THREAD_H
#define EMBER_RACES_THREAD_H

#include <signal.h>

#include "races/core/chain.h"
#include "races/core/history.h"
#include "races/core/locks.h"
#include "races/core/stack.h"

/* Work that has its own strand and holds its own locks: a thread outside any task, a thread's part
 * in a parallel region, or a task. */
struct task {
    struct strand strand;
    uint32_t locks;     /* a chain */
    uint32_t unchecked; /* while this is above 0, its accesses and its locks are left out */
    enum strand_kind kind;
    bool has_spawned;  /* a task of the C API */
    bool knows_thread; /* it has asked which thread runs it, and so may use that thread's data */

    /* Its finished loop chunks. They stay parallel to it until it next hands on its past. */
    struct bag *chunks;

    /* While it is on a thread: */
    struct task *outer;
    uint32_t depth;      /* of its marker in the call stack */
    uint32_t returns;    /* of functions below that marker */
    uintptr_t stack_top; /* what lies below this is its own */
};

enum { REMEMBERED_LOADS = 8 };

struct thread {
    uint64_t salt; /* a hash of the strand's epoch and locks; 0 while accesses are left out */
    uintptr_t stack_reach; /* no cell of the stack below this has a history */
    struct call_stack calls;
    struct history_cache histories;

    _Atomic uint32_t entered; /* how often, without leaving */
    uint16_t number;          /* never 0, and used again only after 65,535 others */
    struct task *task, root;
    struct pool_cursor node_cursor;
    struct chain_cache chains;
    struct handoffs handoffs;
    uint64_t strands[STRAND_KIND_COUNT], strand_count; /* begun, and not yet in the log */
    uintptr_t stack_start, stack_end;
    struct thread *next;
    bool is_free;

    /* For the hooks: */
    struct sync fence;                         /* the past of the last release fence */
    uintptr_t relaxed_loads[REMEMBERED_LOADS]; /* for the next acquire fence */
    uint32_t relaxed_load_count;
    uint32_t stored_site; /* the last that the C API made */
    struct omp_task *omp;
    struct watch {
        uintptr_t address; /* a read of this calls `on_read`, if its cell holds CELL_WATCHED */
        void (*on_read)(struct thread *thread);
    } watch;
    void (*on_exit)(struct thread *thread);
    void *user;
};

/* A thread that the detector has not met, or that has ended, points at `no_thread`. */
extern THREAD_LOCAL struct thread *thread_here HIDDEN;
extern struct thread no_thread HIDDEN;

/* Makes this the program's main thread. */
void threads_init(void);

/* The calling thread. If it is new, it gets a root task that knows nothing. */
struct thread *thread_enter(void);

/* A thread's first entry takes locks of libc's, so it must not be in a signal handler. This keeps
 * handlers off a thread before that entry, and after its last. `before` may be NULL. */
void thread_block_signals(sigset_t *before);

/* NULL where the detector must stay out: in its own code, in a signal handler that interrupted it,
 * or on a thread that it has not met. */
struct thread *thread_try_enter(void);

/* The same, and also NULL while the task is unchecked. */
struct thread *thread_try_enter_checked(void);

/* Keeps errno, and may run a collection. */
void thread_leave(struct thread *thread);

/* Call after a change to the task, if an access is to be checked before thread_leave(). */
void thread_refresh(struct thread *thread);

/* Until this is called, the main thread outside parallel regions is the only strand there is. Its
 * accesses are then ordered with all others, and are not looked at. */
void threads_expect_concurrency(void);

/* Waits until no other thread is in the detector, and keeps them out. Call it from outside. */
void threads_exclude(void);
void threads_admit(void);

/* The list of all threads, free ones too. It only grows. */
struct thread *threads_first(void);

/* Forgets the other threads, in a forked child. */
void threads_forget_others(void);

/* Adds a thread's count of strands to the log. */
void thread_flush_counts(struct thread *thread);
void thread_count_strand(struct thread *thread, enum strand_kind kind);

/* Forgets the accesses to this thread's stack below `top`. */
void thread_clear_stack(struct thread *thread, uintptr_t top);

/* Whether the address is in this thread's own copy of a thread-local variable, or in a block that
 * such a variable points into. */
bool thread_owns_locally(uintptr_t address, uintptr_t block, size_t block_bytes);

/* Puts a task on the thread, above the one that ran, and takes it off. */
void task_push(struct thread *thread, struct task *task, uint32_t origin, uintptr_t stack_top);
void task_pop(struct thread *thread);

/* The function that started the running task has returned, so its frame is the task's too. */
void task_outlives_caller(struct thread *thread);

/* The running task's strand, made ready to hand on its past: to fork, to release or to end. */
struct strand *task_past(struct thread *thread);

#endif
