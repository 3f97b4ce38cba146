/* What the recorder's tests share: counting what a trace holds, and the two ways to record. */
#ifndef TESTS_CENSUS_H
#define TESTS_CENSUS_H

#include "support.h"

#define SUBJECT "\"$BUILD\"/tests/e2e/record/subject"
#define STATIC_SUBJECT SUBJECT "-static"
#define PLAIN "\"$BUILD\"/tests/e2e/record/plain"
#define STATIC_PLAIN PLAIN "-static"
#define PLAIN_PLUGIN "\"$BUILD\"/tests/e2e/record/libplain.so"

/* Put one before a program, and it is recorded in t.ember. */
#define BY_VARIABLE "env EMBERLINE_TRACE=t.ember "
#define BY_RECORD "emberline record -q -o t.ember -- "
#define BY_RECORD_ALOUD "emberline record -o t.ember -- "
#define EACH_WAY(way)                                                                              \
    for (const char *way = BY_VARIABLE; way != NULL; way = way[1] == 'n' ? BY_RECORD : NULL)

/* A line of `sh` that waits for a program to create the file "ready". */
#define AWAIT_READY "until [ -e ready ]; do sleep 0.01; done; rm ready; "

struct census {
    uint64_t of[EMBER_EV_LIMIT]; /* events, by type */
    uint64_t lost, size_bytes;
    uint32_t processes, threads, problems;
    int64_t elapsed_ns;

    /* Of the counters' upper 32 bits. A jump is a value other than the one before, plus one. */
    int64_t first_count, last_count;
    uint64_t jumps;
};

/* Fails the test if a thread's times or task ids run backwards. */
struct census census_of(const char *path);

/* Also fails it if the trace has a problem, or lost an event. */
struct census whole_census_of(const char *path);

void assert_tasks(const struct census *census, uint64_t count);

/* Fails unless the text is one line of the recorder's, which holds `part`. */
void assert_one_warning(const char *text, const char *part);

long number_in(const char *text);

#endif
