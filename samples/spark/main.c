/* What every sample's main() does: the runtime's options, the root task, and the counters. */
#include "heap.h"
#include "scheduler.h"
#include "spark.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_THREADS = 1024, DEFAULT_POOL = 4096, MAX_POOL = 1 << 20 };

uint32_t spark_parse_count(const char *text, uint32_t limit)
{
    char *end = NULL;
    const long long count = strtoll(text, &end, 10);
    return *end == '\0' && count >= 1 && count <= limit ? (uint32_t)count : 0;
}

static uint32_t allowed_cpus(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (uint32_t)CPU_COUNT(&cpus) : MAX_THREADS;
}

static int print_usage(const char *usage)
{
    fprintf(stderr,
            "usage: %s [-j THREADS] [-p SPARKS] [-s] %s\n"
            "  -j  the number of workers, up to %d; one for each CPU by default\n"
            "  -p  the room in each worker's pool, up to %d; %d by default\n"
            "  -s  print the runtime's own counters at the end\n",
            program_invocation_short_name, usage, MAX_THREADS, MAX_POOL, DEFAULT_POOL);
    return SPARK_USAGE;
}

static void print_counters(const struct fates *fates)
{
    fprintf(stderr,
            "created=%" PRIu64 " converted=%" PRIu64 " overflowed=%" PRIu64 " dud=%" PRIu64
            " gcd=%" PRIu64 " fizzled=%" PRIu64 " remaining=%" PRIu64 " collections=%" PRIu64 "\n",
            fates->created, fates->converted, fates->overflowed, fates->dud, fates->gcd,
            fates->fizzled, fates->remaining, heap_collections());
}

int spark_main_at(ember_site site, int argc, char **argv, const char *usage,
                  int (*program)(char **arguments))
{
    uint32_t threads = allowed_cpus();
    uint32_t pool_capacity = DEFAULT_POOL;
    bool wants_counters = false;
    for (int option; (option = getopt(argc, argv, "j:p:s")) != -1;) {
        if (option == 'j')
            threads = spark_parse_count(optarg, MAX_THREADS);
        else if (option == 'p')
            pool_capacity = spark_parse_count(optarg, MAX_POOL);
        else if (option == 's')
            wants_counters = true;
        else
            return print_usage(usage);
    }
    if (threads == 0 || pool_capacity == 0)
        return print_usage(usage);

    heap_init();
    scheduler_start(threads, pool_capacity);
    const ember_task root = ember_task_create(site);
    ember_task_run(root);
    const int status = program(argv + optind);
    ember_task_done(root);
    const struct fates fates = scheduler_stop();

    if (status == SPARK_USAGE)
        return print_usage(usage);
    if (wants_counters)
        print_counters(&fates);
    return status;
}
