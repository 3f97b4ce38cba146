/* Writes a trace straight through the encoder, cut into chunks at random. */
#ifndef TESTS_PROPERTY_CORE_WRITING_H
#define TESTS_PROPERTY_CORE_WRITING_H

#include "support.h"

enum { WRITING_THREADS = 8 };

struct writing;

/* Site N is named "siteN", at line N of "test.c". */
struct writing *writing_begin(const char *path, GRand *random, uint32_t most_chunk_events);

/* Threads are numbered from 0 here, and from 1 in the trace. Only for events without text. */
void writing_add(struct writing *writing, uint32_t thread, int64_t time_ns, uint32_t type,
                 uint64_t first_field, uint64_t second_field);
void writing_end(struct writing *writing);

static inline uint32_t below(GRand *random, uint32_t limit)
{
    return (uint32_t)g_rand_int_range(random, 0, (int32_t)limit);
}

#endif
