/* A small work-stealing runtime in the style of Haskell's sparks, recorded by emberline.
 *
 * A future is a job that has not been done yet. FORCE does it, or waits for whoever is doing it.
 * SPARK offers it to the other threads meanwhile, as a hint: it never changes a result.
 *
 * A future belongs to the task that made it, and only that task may spark or force it. Futures live
 * on the Boehm collector's heap, and a job may point to other collected memory. */
#ifndef SAMPLES_SPARK_H
#define SAMPLES_SPARK_H

#include <emberline.h>
#include <stddef.h>
#include <stdint.h>

struct future;

/* Copies `job`, a struct with the inputs and room for the results. `compute` fills in the copy. */
struct future *future_new(void (*compute)(void *job), const void *job, size_t size_bytes);

/* Room for `count` futures, where the collector can see them. */
struct future **future_array(size_t count);

/* These pass on their caller's site, so that reports name the program's line and not ours. */
#define SPARK(name, future) spark_at(EMBER_SITE(name), future)
#define FORCE(future) force_at(EMBER_SITE("force"), future)
void spark_at(ember_site site, struct future *future);
const void *force_at(ember_site site, struct future *future); /* returns the finished job */

/* Collected memory that is not cleared, and holds no pointers. */
void *spark_allocate(size_t size_bytes);

/* Takes the runtime's options from the command line, starts the workers, and runs `program` as the
 * root task on the other arguments, which end with NULL. Returns its result, the exit status. If
 * that is SPARK_USAGE, `usage` has been printed. */
#define SPARK_MAIN(argc, argv, usage, program)                                                     \
    spark_main_at(EMBER_SITE("main"), argc, argv, usage, program)
int spark_main_at(ember_site site, int argc, char **argv, const char *usage,
                  int (*program)(char **arguments));
enum { SPARK_USAGE = 2 };

/* Parses a whole number from 1 to `limit`. Returns 0 for anything else. */
uint32_t spark_parse_count(const char *text, uint32_t limit);

#endif
