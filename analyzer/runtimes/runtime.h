/* What is special about each language or library that runs parallel work: how to recognise it,
 * what its functions mean, and what to call and advise in its terms.
 *
 * To add a runtime, write NAME.c here with a `const struct runtime NAME_runtime`, and add NAME to
 * the list in meson.build. Only `name` is required. A process may use several
 * runtimes, such as MPI and OpenMP. */
#ifndef ANALYZER_RUNTIMES_RUNTIME_H
#define ANALYZER_RUNTIMES_RUNTIME_H

#include "analysis/explain/explain.h"
#include "runtimes/settings.h"

/* Texts that these functions return are safe to show, and are the caller's to free. */
struct runtime {
    const char *name;

    /* NULL for one that only the frames of samples show, and that has only `frames` and `advise`.
     */
    bool (*detect)(const struct process_metadata *process);

    const char *worker_noun;  /* what it calls a thread that runs its work: "capability" */
    const char *process_noun; /* what it calls one of a job's numbered processes: "rank" */
    const char *how_to_scale; /* a clause that says how to run on more than one core */

    /* A sentence on what the trace of one of its processes cannot show, or NULL. */
    const char *(*unseen)(const struct process_metadata *process);

    /* For the viewer: a heading for the threads that it schedules itself, and a sentence on how to
     * record the sizes of its sparks. */
    const char *own_threads_title, *how_to_size_sparks;

    /* What samples in its own functions mean. The last rule has no pattern. */
    const struct frame_rule *frames;

    /* Why the time of such a finding was lost, or NULL if the general words serve. */
    const char *(*reason)(const struct explanation *explanation, const struct finding *finding);

    /* For what frame rules cannot say: gives a meaning to the samples of one of its processes. */
    void (*judge)(struct samples *samples, uint32_t process);

    /* Advice for a finding in one of its processes, or NULL if the general advice serves. */
    char *(*advise)(const struct explanation *explanation, const struct finding *finding);

    /* In place of `advise`, where the kind of loss alone decides: a text or NULL for each kind. */
    const char *const *advice;

    /* What `emberline tune` may try, or NULL. */
    const struct setting *settings;

    /* Adds remarks on the run as a whole to `notes`, which frees them. */
    void (*remark)(const struct explanation *explanation, GPtrArray *notes);
};

/* All the runtimes, and then NULL. Where several have advice, the first is taken. */
extern const struct runtime *const runtimes[];

/* Whether any process of the trace uses the runtime. */
bool runtime_is_used(const struct runtime *runtime, const struct trace_metadata *metadata);

/* Whether the process has an `info` event for a runtime whose name starts so. */
bool runtime_is_declared(const struct process_metadata *process, const char *name);

/* Lets each runtime judge the samples of its processes. For explain_options. */
void runtimes_judge_samples(struct samples *samples);

/* Whether one process uses it, by the process's facts or by its samples. */
bool runtime_serves(const struct runtime *runtime, const struct explanation *explanation,
                    uint32_t process);

/* The runtime's advice for a finding, or NULL if it has none or does not serve that process. */
char *runtime_advise(const struct runtime *runtime, const struct explanation *explanation,
                     const struct finding *finding);

/* The first rule of any runtime that matches a frame, or NULL. For explain_options. */
const struct frame_rule *runtimes_frame_rule(const ember_frame_info *frame);

#endif
