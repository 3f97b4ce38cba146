/* Holds the CPU time in a trace against the kernel's total for the whole process tree. What the
 * trace lacks was used by threads or processes that ended before they were seen, or that /proc
 * hides. It goes into the trace as `unknown` time, in a process of its own. */
#ifndef ANALYZER_RECORDER_CPU_AUDIT_H
#define ANALYZER_RECORDER_CPU_AUDIT_H

#include "record/drain/drain.h"
#include "recorder/destination.h"

/* The two totals at one moment. */
struct cpu_reading {
    int64_t time_ns;
    int64_t kernel_ns, recorded_ns;
    int64_t doubt_ns; /* how far they may differ with nothing missing, from the run's start */
};

struct cpu_audit;

struct cpu_audit *cpu_audit_create(void);
void cpu_audit_destroy(struct cpu_audit *audit);

/* Readings come in order. The first and the last say how much is missing, and the others when. */
void cpu_audit_add(struct cpu_audit *audit, struct cpu_reading reading);

/* Forgets the readings that a flight recorder no longer covers. */
void cpu_audit_forget_before(struct cpu_audit *audit, int64_t time_ns);

/* 0 unless more is missing than the readings' doubt explains. */
int64_t cpu_audit_missing_ns(const struct cpu_audit *audit);

/* Writes the missing time, with these `unseen` events (struct ember_unseen), unless there are none.
 * `process` is its number in the trace, which should come after all the others. */
void cpu_audit_write(const struct cpu_audit *audit, struct destination *destination, uint64_t run,
                     uint32_t process, const GArray *unseen);

#endif
