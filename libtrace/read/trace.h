/* An open trace, as the parts of the reader see it. Opening calls the functions from
 * ember_scan_file() to ember_build_directory(), in order. After that only the sites and the
 * problems change, each under its lock. */
#ifndef EMBER_READ_TRACE_H
#define EMBER_READ_TRACE_H

#include <emberline/reader.h>

#include <pthread.h>

#include "format/stack_block.h"
#include "read/array.h"
#include "read/error.h"

#define EMBER_NOT_A_TRACE "not a trace" /* the whole of that error's message */

struct ember_found_block {
    struct ember_header header;
    uint64_t offset_bytes;
    size_t kept_at; /* where trace->kept has its payload, if `is_kept` */
    uint32_t file;
    bool is_checked; /* its payload came with its header, and had a good checksum */
    bool is_kept;    /* and was small enough to keep, which saves a system call for each reading */
    bool reported;   /* as damaged; under problem_lock */
};

/* From a stream's times to the trace's: add shift_ns, and drift for each ns after anchor_ns. */
struct ember_clock {
    int64_t shift_ns, anchor_ns;
    double drift;
};

/* What a later block says of one of a stream's sites. `value` is the trace's number for the
 * site, or the stored number of its stack. */
struct ember_site_mapping {
    uint32_t stream_number, value;
};

struct ember_site_map {
    EMBER_ARRAY(struct ember_site_mapping) list; /* by stream_number */
};

/* From the numbers in one run's table of stacks to those in the trace's. */
struct ember_stack_number {
    uint32_t stored, in_trace;
    enum ember_entry_kind kind;
};

struct ember_stack_numbers {
    EMBER_ARRAY(struct ember_stack_number) list; /* by `stored` */
    struct ember_stack_numbers *next;            /* another run's */
};

struct ember_process {
    ember_process_info info;
    struct ember_stream_facts facts;
    struct ember_clock clock;
    bool host_clock, has_holes, keeps_id;
    struct ember_found_block **blocks; /* its part of trace->by_process; chunks first, by thread */
    size_t block_count;
    uint64_t position; /* orders the processes as the files have them */
    struct ember_site_map site_names, site_stacks;
    const struct ember_stack_numbers *stack_numbers; /* its run's, or NULL */
};

struct ember_chunk_entry {
    ember_chunk_info info;
    struct ember_found_block *block; /* NULL for a gap */
    uint64_t lost_count;             /* of a gap */
};

struct ember_trace {
    ember_trace_info info;
    EMBER_ARRAY(int) fds;
    EMBER_ARRAY(struct ember_found_block) blocks; /* as the files have them */
    struct ember_found_block **by_process;
    EMBER_ARRAY(uint8_t) kept;
    EMBER_ARRAY(struct ember_process) processes;
    EMBER_ARRAY(ember_thread_info) threads;
    EMBER_ARRAY(struct ember_chunk_entry) chunks;
    struct ember_sites *sites;
    struct ember_stacks *stacks;
    struct ember_stack_numbers *stack_numbers; /* a list, with one for each run that has stacks */

    pthread_mutex_t problem_lock;
    EMBER_ARRAY(ember_problem) problems;
};

/* Finds a file's blocks by their headers. */
bool ember_scan_file(ember_trace *trace, uint32_t file, ember_error *error);
/* Groups the blocks into processes, and reads what describes each. */
bool ember_gather_streams(ember_trace *trace, ember_batch *scratch, ember_error *error);
/* Reads the call stacks. The processes must still be in the order of their runs. */
bool ember_read_stacks(ember_trace *trace, ember_batch *scratch, ember_error *error);
/* Puts the processes on one clock, and gives each its first time. */
bool ember_align_clocks(ember_trace *trace, ember_batch *scratch, ember_error *error);
/* Numbers the processes, and lists their threads and chunks. */
bool ember_build_directory(ember_trace *trace, ember_error *error);

/* Frees what a process owns. */
void ember_process_finish(const struct ember_process *process);

/* The trace's number for a stored stack. One that is lost is EMBER_UNWIND_BROKEN. */
uint32_t ember_find_stack(const struct ember_stack_numbers *numbers, uint64_t stored);

/* The mapping for one of a stream's sites, or NULL. */
const struct ember_site_mapping *ember_site_map_find(const struct ember_site_map *map,
                                                     uint32_t stream_number);

/* Converts a stream's time to the trace's. The result is never negative. */
static inline int64_t ember_clock_convert(const struct ember_clock *clock, int64_t time_ns)
{
    int64_t result = 0;
    const int64_t drift_ns =
        clock->drift == 0 ? 0 : (int64_t)((double)(time_ns - clock->anchor_ns) * clock->drift);
    if (__builtin_add_overflow(time_ns, clock->shift_ns + drift_ns, &result))
        return INT64_MAX;
    return result < 0 ? 0 : result;
}

/* Adds a problem. False without memory. A converter uses it to tell of its source's damage. */
bool ember_trace_note(ember_trace *trace, enum ember_problem_kind kind, uint32_t file,
                      uint64_t offset_bytes, const char *format, ...)
    __attribute__((format(printf, 5, 6)));

/* Reads up to `size` bytes, and returns how many there were; -1 with errno on an error. */
ssize_t ember_read_at(int fd, void *bytes, size_t size, uint64_t offset_bytes);

#endif
