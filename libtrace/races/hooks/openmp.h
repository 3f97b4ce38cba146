/* What OpenMP's constructs mean for the order of a run. The wrappers of libgomp's entry points and
 * those of libomp's both call these. Call them from outside the detector.
 *
 * Outside any parallel region there is one thread, and a task there counts as a call. */
#ifndef EMBER_RACES_OPENMP_H
#define EMBER_RACES_OPENMP_H

#include "races/core/table.h"
#include "races/hooks/hook.h"

/* The real function of a wrapper. The runtime is loaded if the linker left it out as unneeded. */
#define RUNTIME(name)                                                                              \
    __extension__({                                                                                \
        static void *_Atomic found_;                                                               \
        void *function_ = atomic_load_explicit(&found_, memory_order_relaxed);                     \
        if (UNLIKELY(function_ == NULL))                                                           \
            found_ = function_ = runtime_look_up(#name);                                           \
        (__typeof__(&(name)))function_;                                                            \
    })
void *runtime_look_up(const char *name);

/* An explicit task, or a thread's part in a region. */
struct omp_task {
    struct task own;        /* unused by an undeferred task, which runs as a part of its parent */
    struct omp_task *outer; /* on its thread */
    struct member *member;  /* unless it is explicit */
    struct team *team;      /* NULL outside any region */
    struct bag *phase;      /* the work that the team's next barrier waits for */
    struct counted_bag *siblings, *children;
    struct counted_bag *rest; /* that of the taskgroup that it was made in, or NULL */
    struct taskgroup *group;  /* the innermost that it has opened itself */
    struct table variables;   /* the last dependences of its children on each */
    struct dependence *dependences;
    uint32_t origin, nesting;
    bool is_deferred, is_final, has_begun;

    /* For the wrappers: */
    void (*body)(void);
    void *data;
    size_t task_bytes, shared_bytes;
    int32_t flags;
    bool is_in_body, has_another_part;
};

struct team {
    struct bag phases[2]; /* take turns; their ends are successive times of one node */
    struct strand start;
    struct sync ordered;
    _Atomic uint32_t size;
    uint32_t origin;
    void *copied; /* by `copyprivate` */
};

/* Iterations that the runtime has given to a thread, and that it has not begun. */
struct loop {
    uint64_t next, left, step;
    uint64_t piece, least; /* iterations in a piece. If that is 0, it is chosen, and is no less. */
    uint64_t end;          /* for the wrappers, as is the rest */
    bool is_static, is_last;
    uint32_t depth; /* of a doacross nest */
};

struct member {
    struct omp_task task;
    uint32_t index, team_size, singles;
    struct loop loop;
    struct strand waiting, chunk_start; /* while a loop chunk has the task's strand */
    struct bag chunks;
    uint32_t chunk_depth;
    struct watch outer_watch;

    /* For the wrappers of libomp: */
    int32_t unseen_sections;
    bool is_serial;
};

/* The thread's part in the innermost region, if that and no explicit task is running. */
struct member *member_here(void);

/* `code` is where the construct's call returns to. */
void team_open(struct team *team, uintptr_t code);
void team_close(struct team *team);
void member_begin(struct member *member, struct team *team, uintptr_t stack_top);
void member_end(struct member *member);

/* Tasks may run between these two. */
void barrier_arrive(void);
void barrier_leave(void);

/* Whether this thread is to run the next `single`. The runtime would pick the first to arrive,
 * which is mostly the one that did the work before, and so hides a race with that work. */
bool single_is_mine(struct member *member);

/* Starts a loop chunk or a section, and ends the one before. */
void chunk_begin(enum strand_kind kind, uintptr_t code);
void chunk_begin_inside(struct thread *thread, enum strand_kind kind, uintptr_t code);
void loop_end(void);

/* The thread runs its whole share of a static loop as one chunk, so the report says so. */
void static_loop_seen(void);

/* A runtime gives a team of one all the iterations at once. These deal them out in pieces. The
 * second returns how many iterations the next piece has, and sets its first. */
void loop_offer(struct member *member, uint64_t first, uint64_t count);
uint64_t loop_take(struct member *member, uint64_t *first);

void ordered_begin(void);
void ordered_end(void);
void doacross_post(const int64_t *iteration);
void doacross_waited(const int64_t *iteration);

/* The running task has asked for its thread's number, or for that thread's copy of a variable. */
void thread_is_known(void);

void omp_lock_taken(uint64_t lock);
void omp_lock_releasing(uint64_t lock);

/* Leaves out what the runtime makes this thread do, such as combining the copies of a reduction. */
void runtime_work(bool begins);

/* A task is created, given its dependences, and spawned once its data is copied. `extra_bytes`
 * follow the task in memory. */
struct omp_task *omp_task_create(size_t extra_bytes);
void omp_task_spawn(struct omp_task *task, uintptr_t code, bool is_deferrable, bool is_final);
void omp_task_depend(struct omp_task *task, uintptr_t address, uint32_t mode); /* EMBER_ACCESS_* */
void omp_task_begin(struct omp_task *task, uintptr_t stack_top);
void omp_task_end(struct omp_task *task); /* and frees it */

/* Whether to run a task at once. With one thread that costs nothing, and the task then runs while
 * its parent's variables are still there, even if the parent forgets to wait. */
bool omp_task_may_run_now(void);

/* How many iterations the next task of a task loop gets, of those that are `left`. */
struct taskloop {
    uint64_t left, tasks, strict_grain;
};
struct taskloop taskloop_divide(uint64_t iterations, uint64_t grain, uint64_t tasks,
                                bool is_strict);
uint64_t taskloop_take(struct taskloop *loop);

/* Call these after the runtime's own, but for the start of a taskgroup. */
void taskwait_end(void);
void taskgroup_begin(void);
void taskgroup_end(void);

/* Between the two files that implement this, inside the detector. */
void omp_task_leave_children(struct omp_task *task, struct strand *strand);
void follow_fulfilled_events(struct strand *strand);

#endif
