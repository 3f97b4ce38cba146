/* Reads .ember traces. Link with `pkg-config emberline-reader`.
 *
 * A trace holds processes, a process threads, and a thread chunks of events in the order in which
 * they were recorded. Opening reads only the chunks' headers. Any chunk can then be read alone.
 *
 * No byte of a file is trusted. Damage is no error: what is sound is read, each gap appears as a
 * loss_begin and a loss_end, and ember_trace_problem() says what was wrong.
 *
 * Any number of threads may use one trace at once, each with a batch of its own. What a trace
 * returns is valid until it is closed. Later releases only append to these structs. */
#ifndef EMBERLINE_READER_H
#define EMBERLINE_READER_H

#include <stddef.h>

#include "events.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ember_trace ember_trace;

typedef struct ember_error {
    char message[256]; /* the cause, without the file's name */
    uint32_t file;     /* which of the files */
} ember_error;

typedef struct ember_trace_info {
    int64_t begin_ns, end_ns; /* the first and the last event; a recording begins at 0 */
    uint64_t types;           /* EMBER_TYPE_BIT of each type present */
    uint64_t event_count;
    uint64_t source_event_count; /* in the form that it was converted from, or 0 */
    uint64_t size_bytes;
    uint64_t fingerprint;   /* of every header, and so of every checksum */
    int64_t clock_error_ns; /* between hosts; 0 on one clock, -1 if they were never compared */
    uint32_t process_count, thread_count, chunk_count;
    uint32_t stack_limit;    /* the numbers of all stacks and frames are below this */
    ember_type_set type_set; /* each type present, also from 63 up */
} ember_trace_info;

typedef struct ember_process_info {
    int64_t begin_ns, end_ns;
    uint64_t types;
    uint32_t id; /* the P of the text form */
    uint32_t first_thread, thread_count;
    bool repaired; /* rewritten from a damaged or cut-off trace: sound, but not whole */
    ember_type_set type_set;
} ember_process_info;

typedef struct ember_thread_info {
    int64_t begin_ns, end_ns; /* its first and last event */
    uint64_t types;
    uint32_t id;      /* the T of the text form, or EMBER_NO_THREAD */
    uint32_t process; /* an index */
    uint32_t first_chunk, chunk_count;
    ember_type_set type_set;
} ember_thread_info;

typedef struct ember_chunk_info {
    /* These two never decrease from one chunk of a thread to the next, although an event's own
     * time may step back. */
    int64_t begin_ns, end_ns;
    uint64_t types;
    uint64_t min_spawned, max_spawned; /* bound the ids of the tasks spawned in it */
    uint32_t thread;                   /* an index */
    uint32_t event_count;
    bool partial_context; /* more may be open at its start than its context tells */
    ember_type_set type_set;
} ember_chunk_info;

/* One chunk's events, valid until the batch is read into again. */
typedef struct ember_batch {
    const ember_event *events;
    /* Earlier events that still hold at the chunk's start, with their own times: the thread's
     * name, whether it is a worker, whether it has a CPU, and what is open, outermost first. */
    const ember_event *context;
    uint32_t event_count, context_count;
    uint32_t skipped_count; /* events of types that this release does not know */
    uint32_t chunk;
    bool is_gap; /* the chunk is damaged or missing, and the events only say so */
} ember_batch;

enum ember_problem_kind {
    EMBER_PROBLEM_DAMAGED, /* bytes fail their checksum, or make no sense */
    EMBER_PROBLEM_MISSING, /* blocks are not there */
    EMBER_PROBLEM_CUT_OFF, /* the file or a process's part of it has no proper end */
};

typedef struct ember_problem {
    char message[160];
    uint64_t offset_bytes;
    uint32_t file;
    enum ember_problem_kind kind;
} ember_problem;

/* These return NULL and fill in `error` if a file cannot be read or is no trace. Several files are
 * one trace. The descriptors must be seekable; the call takes them over, even when it fails. */
ember_trace *ember_trace_open(const char *path, ember_error *error);
ember_trace *ember_trace_open_fds(const int *fds, uint32_t count, ember_error *error);
void ember_trace_close(ember_trace *trace);

/* Indexes run from 0 to the counts in ember_trace_info. Processes are in the order of their ids,
 * threads by process and id, and chunks by thread and time. */
const ember_trace_info *ember_trace_describe(const ember_trace *trace);
const ember_process_info *ember_trace_process(const ember_trace *trace, uint32_t index);
const ember_thread_info *ember_trace_thread(const ember_trace *trace, uint32_t index);
const ember_chunk_info *ember_trace_chunk(const ember_trace *trace, uint32_t index);

/* Equal sites have one number across threads and processes. Numbers are given out, from 1, as
 * chunks are read, so they may differ from one opening to the next. Site 0 is empty. */
const ember_site_info *ember_trace_site(const ember_trace *trace, uint32_t number);

/* Equal stacks have one number across threads, processes and files. Stack 0 is empty, and so is one
 * that damage has destroyed, which is EMBER_UNWIND_BROKEN. */
const ember_stack_info *ember_trace_stack(const ember_trace *trace, uint32_t number);

ember_batch *ember_batch_create(void); /* NULL without memory */
void ember_batch_destroy(ember_batch *batch);

/* Fails only for want of memory, or past a limit. A damaged chunk reads as a gap. */
bool ember_trace_read(ember_trace *trace, uint32_t chunk, ember_batch *batch, ember_error *error);

/* Copies one of the problems found so far, or returns false past the last. Damage inside a chunk is
 * found when the chunk is read. */
bool ember_trace_problem(ember_trace *trace, uint32_t index, ember_problem *problem);

#ifdef __cplusplus
}
#endif
#endif
