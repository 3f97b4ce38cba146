/* Scenes that use the calls, lightly and flat out. */
#include "subject.h"

static int every_call(char **arguments)
{
    (void)arguments;
    ember_thread_name("first");
    ember_worker_begin();
    const ember_task root = ember_task_create(ember_site_new("root", "made.c", 7));
    ember_task_run(root);
#line 100 "calls.c"
    const ember_task left = EMBER_SPAWN("left");
    const ember_task right = EMBER_SPAWN("right");
    const ember_task spare = EMBER_SPAWN("spare");
    ember_task_depend(left, right, 5000000000);
    ember_task_claim(left);
    ember_task_done(left);
    ember_task_run(right);
    ember_task_suspend(right, EMBER_YIELD);
    ember_task_discard(spare, EMBER_GCD);
    ember_task_join(left, 64);
    ember_post(UINT64_MAX, 8);
    ember_await(UINT64_MAX);
    EMBER_WAIT_ON(EMBER_LOCK, 4096);
    ember_wait_end();
    ember_wait_begin(EMBER_IO);
    ember_wait_end();
    ember_gc_begin(2, EMBER_THREAD);
    ember_gc_end();
    EMBER_SPAN_BEGIN("stage");
    EMBER_COUNTER("depth", -3);
    ember_span_end();
    ember_mark("日本語 \"quoted\"");
    ember_task_done(root);
    ember_idle_begin();
    ember_idle_end();
    ember_worker_end();
    printf("%d %d\n", ember_enabled(), root != 0);
    return 0;
}

static int odd_texts(char **arguments)
{
    (void)arguments;
    /* Each character is two bytes, so the limit of 65,535 falls inside one. */
    static char text[100001];
    for (size_t i = 0; i < sizeof text - 1; i += 2)
        memcpy(&text[i], "é", sizeof "é");
    for (int i = 0; i < 40; i++)
        ember_mark(text);
    ember_mark(NULL);
    ember_span_begin(ember_site_new(text, NULL, 0));
    ember_span_end();
    ember_span_begin(123456789);
    ember_span_end();
    return 0;
}

static int many_sites(char **arguments)
{
    for (long i = 0; i < number(arguments[0]); i++) {
        char name[32];
        snprintf(name, sizeof name, "site %ld", i);
        const ember_site site = ember_site_new(name, "many.c", 1);
        REQUIRE(site == ember_site_new(name, "many.c", 1));
        ember_counter(site, i);
    }
    return 0;
}

static void print_peak_memory(void)
{
    char line[256];
    FILE *const status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status) != NULL)
        if (strncmp(line, "VmHWM:", 6) == 0)
            printf("%ld\n", number(line + 6));
    fclose(status);
}

/* tasks COUNT THREADS: so many on each. Prints the peak memory in KiB. */
static int tasks(char **arguments)
{
    pthread_t threads[256];
    const long count = number(arguments[1]);
    for (long i = 1; i < count; i++)
        threads[i] = start_thread(tasks_thread, number(arguments[0]));
    do_tasks(number(arguments[0]));
    for (long i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    print_peak_memory();
    return 0;
}

/* The values hardly compress, so that few of them fill a pipe or a flight recorder. */
static void count_from(long first, long count)
{
    static uint64_t noise = 1;
    for (long i = first; i < first + count; i++) {
        noise = noise * 6364136223846793005 + 1442695040888963407;
        EMBER_COUNTER("count", i << 32 | (int64_t)(noise >> 32));
    }
}

/* count COUNT STEP...: counts so far, and again at each "more". */
static int count(char **arguments)
{
    long done = number(arguments[0]);
    count_from(0, done);
    for (char **step = arguments + 1; *step != NULL; step++) {
        if (strcmp(*step, "more") == 0) {
            count_from(done, number(arguments[0]));
            done += number(arguments[0]);
        } else if (strcmp(*step, "flush") == 0) {
            ember_flush();
        } else if (strcmp(*step, "kill") == 0) {
            raise(SIGKILL);
        } else if (strcmp(*step, "ready") == 0) {
            create_file("ready");
        } else if (strcmp(*step, "memory") == 0) {
            print_peak_memory();
        } else if (number(*step) > 0) {
            sleep_ms(number(*step));
        } else {
            await_file(*step);
        }
    }
    puts("counted");
    return 0;
}

const struct scene api_scenes[] = {
    {"every-call", every_call}, {"odd-texts", odd_texts}, {"many-sites", many_sites},
    {"tasks", tasks},           {"count", count},         {0},
};
