/* The rules that find running samples which are not work, and the evidence for what they find.
 *
 *   spins.c           loops that only poll a lock or a flag
 *   shared_lines.c    cache lines that threads fight over
 *   library_locks.c   locks inside the C library
 *   paging.c          memory that goes back to the kernel and is faulted in again
 *   hidden.c          reads and writes of a few bytes each
 *
 * `record` notes in each sample what the machine code showed. One such sample proves little, so the
 * rules weigh it against the others of its process. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_HIDDEN_H
#define ANALYZER_ANALYSIS_EXPLAIN_HIDDEN_H

#include "analysis/explain/code.h"

/* Fewer samples of one kind in a process than this could be chance, and stay work. */
enum { LEAST_HIDDEN_SAMPLES = 6 };

/* Applies all the rules. Returns the time of the samples that were too few to judge. */
int64_t hidden_apply_rules(struct samples *samples);

/* Whether only these rules give that kind of loss. */
bool loss_is_hidden(enum loss_kind kind);

/* What the samples of such a loss show. Texts last as long as the samples, and may be empty. */
struct hidden_evidence {
    uint64_t sample_count;
    uint32_t thread_count;
    const char *variable; /* the one that most of the samples touched */
    const char
        *function;   /* the library's function, or the system call, that most of them were in */
    bool is_atomic;  /* most of their accesses were */
    bool has_reader; /* some thread only read */

    uint32_t transfer_bytes; /* the most that one of their calls read or wrote */

    /* Paging. A stack is 0 if that was not seen. */
    uint64_t faults;
    struct hot_line allocation, release;
};

/* `index` is the process's. */
struct hidden_evidence hidden_gather(struct samples *samples, uint32_t index, enum loss_kind kind);

/* Where a process's idle threads spun in the user's own loops, and so kept a CPU. */
struct busy_waiting {
    double time_ns;
    bool is_one_thread;
    struct hot_line line;
};

struct busy_waiting spins_find_busy_waiting(struct samples *samples, uint32_t process,
                                            struct range range);

/* The rest is for the rules. */

/* One process's samples, of all its threads. */
struct process_samples {
    struct samples *all;
    const ember_process_info *info;
    struct thread_sample **items; /* in order of time */
    size_t count, capacity;
};

void spins_mark(const struct process_samples *process);
void library_locks_mark(const struct process_samples *process);
void paging_mark(const struct process_samples *process);

/* The first sets `is_fought_over`, which the rules for locks read. The second follows those. */
void shared_lines_find_fights(const struct process_samples *process);
void shared_lines_mark(const struct process_samples *process);

/* Whether a name contains any of a list of words, which ends with NULL. */
bool name_has_word(const char *name, const char *const *words);

/* The library function that a sample was in, as the program or a header called it. Or NULL. */
const ember_frame_info *library_entry(const struct samples *samples,
                                      const struct thread_sample *sample);

/* The same, but the C library's own function where another library called that. */
const ember_frame_info *c_library_entry(const struct samples *samples,
                                        const struct thread_sample *sample);

/* Whether a sample was in a function that takes or releases a lock of the program's. */
bool library_call_locks(const struct samples *samples, const struct thread_sample *sample);

/* The part that a sample plays in paging. */
enum paging_step { PAGING_NONE, PAGING_ALLOCATES, PAGING_FAULTS, PAGING_RELEASES };

enum paging_step paging_step_of(const struct samples *samples, const struct thread_sample *sample);

#endif
