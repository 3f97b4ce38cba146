/* How losses become findings, and how a finding shows its code. */
#include "steps.h"

/* A thread runs at a line for `count` samples of 100 ns, from `from_ns`. */
static const char *samples_at(int thread, int from_ns, int count, const char *frames)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (int i = 1; i <= count; i++)
        g_string_append_printf(lines, "%d %d sample duration_ns=100 %s\n", from_ns + 100 * i,
                               thread, frames);
    return text_of("%s", lines->str);
}

static void one_lock_is_one_finding(void **state)
{
    (void)state;
    const char *const format = "0 1 wait_begin reason=lock object=8 name=f file=a.c line=3\n"
                               "6000 1 wait_end\n"
                               "0 2 thread_begin\n"
                               "6000 2 wait_begin reason=lock object=%d name=g file=a.c line=9\n"
                               "10000 2 wait_end\n";
    const char *json = json_of("explain", text_of(format, 8), 10000);
    assert_near(json_at(json, "findings.#"), 1, 0);
    assert_share(json, "findings.0.share", 0.5);
    assert_near(json_at(json, "findings.0.line"), 3, 0);
    assert_string_equal(json_text_at(json, "findings.0.kind"), "lock");
    assert_near(json_at(json_of("explain", text_of(format, 16), 10000), "findings.#"), 2, 0);
}

/* From 1 ms on, four threads take turns to sleep under a lock, each four times for 0.5 ms. Without
 * the lock they would sleep at the same time, and end at 3 ms. */
static void sleeps_under_a_lock_remain_without_it(void **state)
{
    (void)state;
    g_autoptr(GString) lines = g_string_new("1000000 1 wait_begin reason=join\n");
    for (int thread = 2; thread < 6; thread++) {
        int now_ns = 1000000;
        g_string_append_printf(lines, "%d %d thread_begin file=a.c line=20\n", now_ns, thread);
        for (int turn = thread - 2; turn < 16; turn += 4) {
            const int taken_ns = 1000000 + 500000 * turn;
            g_string_append_printf(lines,
                                   "%d %d wait_begin reason=lock object=8 file=a.c line=3\n"
                                   "%d %d wait_end\n"
                                   "%d %d wait_begin reason=sleep file=a.c line=4\n"
                                   "%d %d wait_end\n",
                                   now_ns, thread, taken_ns, thread, taken_ns, thread,
                                   taken_ns + 500000, thread);
            now_ns = taken_ns + 500000;
        }
        g_string_append_printf(lines, "%d %d thread_end\n", now_ns, thread);
    }
    const char *json = json_of("explain --cores 2", lines->str, 9000000);
    assert_string_equal(json_text_at(json, "findings.0.kind"), "lock");
    assert_ns(json, "findings.0.predicted_elapsed_s", 3000000);
}

/* Four threads hand on a lock inside the C library. Each holds it four times, for five sleeps of
 * 10 ms in a row, which look like polling. Without the lock all would end after 200 ms. */
static void so_do_sleeps_in_a_loop_under_a_hidden_lock(void **state)
{
    (void)state;
    enum { SLEEP_NS = 10000000, IN_A_ROW = 5, SLEEPS = 80 };
    g_autoptr(GString) lines = g_string_new("0 1 wait_begin reason=join\n");
    for (int thread = 2; thread < 6; thread++) {
        g_string_append_printf(lines, "0 %d thread_begin file=a.c line=20\n", thread);
        const int end = SLEEPS - (5 - thread) * IN_A_ROW;
        for (int i = 0; i < end; i++)
            g_string_append_printf(lines,
                                   i / IN_A_ROW % 4 == thread - 2
                                       ? "%1$d %3$d wait_begin reason=sleep file=a.c line=4\n"
                                         "%2$d %3$d wait_end\n"
                                       : "%1$d %3$d cpu_leave\n"
                                         "%2$d %3$d sample duration_ns=10000000 state=asleep "
                                         "call=futex frame=flockfile module=libc.so.6 system=true "
                                         "frame=w file=a.c line=3 module=a\n"
                                         "%2$d %3$d cpu_enter\n",
                                   i * SLEEP_NS, (i + 1) * SLEEP_NS, thread);
        g_string_append_printf(lines, "%d %d thread_end\n", end * SLEEP_NS, thread);
    }
    const char *json = json_of("explain", lines->str, SLEEPS * SLEEP_NS);
    assert_string_equal(json_text_at(json, "findings.0.kind"), "library_lock");
    assert_ns(json, "findings.0.predicted_elapsed_s", 200000000);
}

/* A thread waits for 10 ms on a lock inside the C library, and then reads for 90 ms. */
static void a_sampled_sleep_does_not_rename_a_recorded_one(void **state)
{
    (void)state;
    const char *json = json_of("explain",
                               "0 1 wait_begin reason=join\n0 2 thread_begin\n0 2 cpu_leave\n"
                               "9000000 2 sample duration_ns=9000000 state=asleep call=futex "
                               "frame=fwrite module=libc.so.6 system=true "
                               "frame=w file=a.c line=3 module=a\n"
                               "10000000 2 cpu_enter\n"
                               "10000000 2 wait_begin reason=io file=a.c line=4\n"
                               "100000000 2 wait_end\n",
                               100000000);
    assert_share(json, "losses.io", 0.9);
    assert_share(json, "losses.contention", 0.1);
}

/* Each of 30 sleeps, at 30 lines, costs 1%. */
static void many_small_losses_are_one_pattern(void **state)
{
    (void)state;
    g_autoptr(GString) lines = g_string_new("0 1 worker_begin\n0 1 task_run task=1\n");
    for (int i = 0; i < 30; i++)
        g_string_append_printf(
            lines, "%d 1 wait_begin reason=sleep name=f file=a.c line=%d\n%d 1 wait_end\n", 300 * i,
            i + 1, 300 * i + 100);
    const char *json = json_of("explain", lines->str, 10000);
    assert_near(json_at(json, "findings.#"), 1, 0);
    assert_share(json, "findings.0.share", 0.3);
    assert_contains(json_text_at(json, "findings.0.evidence"), "30 places");
}

static void hot_lines_are_the_user_s_own(void **state)
{
    (void)state;
    const char *json =
        json_of("explain",
                text_of("%s%s",
                        samples_at(1, 0, 30,
                                   "frame=compare file=a.c line=2 frame=qsort_r system=true "
                                   "frame=order file=a.c line=7 frame=main file=a.c line=20"),
                        samples_at(1, 3000, 10,
                                   "frame=sin system=true frame=fill file=a.c line=12 inlined=true "
                                   "frame=main file=a.c line=21")),
                4000);
    assert_contains(json_text_at(json, "verdict"), "never ran two threads at once");
    assert_string_equal(json_text_at(json, "findings.0.kind"), "one_thread");
    assert_string_equal(json_text_at(json, "findings.0.command"), "p");
    assert_near(json_at(json, "findings.0.thread"), 1, 0);
    assert_share(json, "findings.0.share", 0.5);
    assert_near(json_at(json, "findings.0.line"), 7, 0);
    assert_near(json_at(json, "findings.0.callers.0.line"), 20, 0);
    assert_share(json, "findings.0.code.0.share", 0.75);
    assert_near(json_at(json, "findings.0.code.1.line"), 12, 0);
    assert_share(json, "findings.0.code.1.share", 0.25);
}

/* Of 4000, a spawn takes 500 and spinning 1500. */
static void graph_and_explain_agree_on_work(void **state)
{
    (void)state;
    const char *lines = text_of("0 1 cost of=spawn ps=500000\n0 1 task_spawn task=1 name=t\n0 1 "
                                "task_run task=1\n%s%s4000 1 task_done task=1\n",
                                samples_at(1, 0, 25, "frame=f file=a.c line=2"),
                                samples_at(1, 2500, 15, "spin=lock frame=f file=a.c line=3"));
    assert_ns(json_of("graph", lines, 4000), "work_s", 2000);
    assert_share(json_of("explain", lines, 4000), "useful", 0.5);
}

static void what_is_lacking_is_said(void **state)
{
    (void)state;
    const char *json = json_of("explain", samples_at(1, 0, 3, "frame=f file=a.c line=2"), 300);
    assert_near(json_at(json, "findings.0.code.#"), 0, 0);
    assert_contains(words_of("explain"), "Run for longer");
    write_trace("t.txt", samples_at(1, 0, 30, "frame=f"), 3000);
    assert_contains(words_of("explain"), "-g");
    json = json_of("explain", "0 2 thread_begin\n", 3000);
    assert_lacks(json_text_at(json, "verdict"), "worth fixing");
    assert_contains(words_of("explain"), "no stack samples");
}

/* The run began in 2020, and its one thread is at line 4 of the source, which is from `year`. */
static const char *words_with_source(const char *source, int year)
{
    g_autofree char *folder = g_get_current_dir();
    write_file("a.c", source);
    shell_ok("touch -d %d-01-01 a.c", year);
    write_file(
        "t.txt",
        text_of("emberline-text 1\n0 1 process_begin cpus=2 command=p wall_ns=1600000000000000000\n"
                "%s2000 1 process_end status=0\n",
                samples_at(1, 0, 20, text_of("frame=f file=\"%s/a.c\" line=4", folder))));
    return words_of("explain");
}

static void source_is_shown_if_it_is_unchanged(void **state)
{
    (void)state;
    const char *const source = "one\ntwo\n\tthree\n\tfour \033[2J\n\tfive\nsix\n";
    const char *words = words_with_source(source, 2019);
    assert_contains(words, "3 | three > 4 | four");
    assert_contains(words, "5 | five");
    assert_lacks(words, "\033");
    assert_lacks(words, "six");
    assert_lacks(words_with_source(source, 2021), "four");
    assert_lacks(words_with_source("one\n", 2019), "|");
}

static void directives_without_effect_are_named(void **state)
{
    (void)state;
    assert_contains(words_with_source("\n #pragma omp parallel for\nfor\nx\n", 2019), "-fopenmp");
    assert_contains(words_with_source("\n!$OMP PARALLEL DO\ndo\nx\n", 2019), "at a.c:2");
    assert_contains(words_with_source("\n#pragma omp for\nfor\nx\n", 2019),
                    "outside any parallel region");
    assert_lacks(words_with_source("\n// #pragma omp parallel for\nfor\nx\n", 2019), "-fopenmp");
    assert_lacks(words_with_source("\n#pragma omp simd\nfor\nx\n", 2019), "directive");
}

static void cpus_without_threads_are_counted(void **state)
{
    (void)state;
    write_file("t.txt", "emberline-text 1\n0 1 process_begin cpus=64 command=p\n0 2 thread_begin\n"
                        "0 3 thread_begin\n1000 1 process_end status=0\n");
    assert_contains(words_of("explain"), "64 CPUs, and had no threads for 61");
}

/* In each of 300 rounds, a piece has 1us of work, and then nothing runs for 9us. */
static void assert_too_fine(const char *kind, const char *begin, const char *end,
                            bool is_new_thread)
{
    g_autoptr(GString) lines = g_string_new("0 1 info key=capabilities value=\"waits lines\"\n");
    for (int i = 0; i < 300; i++) {
        const int thread = is_new_thread ? i + 2 : 1;
        g_string_append_printf(lines, "%d %d %s\n%d %d %s\n", 10000 * i, thread, begin,
                               10000 * i + 1000, thread, end);
        g_string_append_printf(lines, "%d 1 wait_begin reason=join\n%d 1 wait_end\n",
                               10000 * i + (is_new_thread ? 0 : 1000), 10000 * (i + 1));
    }
    const char *json = json_of("explain", lines->str, 3000000);
    assert_string_equal(json_text_at(json, "findings.0.kind"), kind);
    assert_near(json_at(json, "findings.0.line"), 6, 0);
    assert_share(json, "findings.0.share", 0.95);
    assert_contains(json_text_at(json, "findings.0.reason"), "cut too fine");
}

static void tiny_pieces_are_one_finding(void **state)
{
    (void)state;
    assert_too_fine("tiny_threads", "thread_begin name=f file=a.c line=6", "thread_end", true);
    assert_too_fine("tiny_regions", "region_begin kind=parallel name=f file=a.c line=6",
                    "region_end", false);
}

/* A consumer is woken 300 times for 1us of work, and its producer is as quick. */
static void a_wake_up_for_each_item_is_too_fine(void **state)
{
    (void)state;
    g_autoptr(GString) lines = g_string_new(NULL);
    for (int i = 0; i < 300; i++)
        for (int thread = 1; thread <= 2; thread++)
            g_string_append_printf(
                lines, "%d %d wait_begin reason=condition name=f file=a.c line=6\n%d %d wait_end\n",
                10000 * i + 1000, thread, 10000 * (i + 1), thread);
    const char *json = json_of("explain", lines->str, 3000000);
    assert_string_equal(json_text_at(json, "findings.0.kind"), "tiny_messages");
    assert_near(json_at(json, "losses.overhead"), 0.9, 0.001);
}

/* Two threads run for 4000. Each has 30 samples in a write of that many bytes, and 10 in work. */
static const char *json_of_writes(int size_bytes)
{
    const char *call = text_of("state=system call=write size=%d frame=write system=true "
                               "frame=emit file=a.c line=4",
                               size_bytes);
    return json_of("explain",
                   text_of("0 2 thread_begin\n%s%s%s%s", samples_at(1, 0, 30, call),
                           samples_at(2, 0, 30, call),
                           samples_at(1, 3000, 10, "frame=sum file=a.c line=9"),
                           samples_at(2, 3000, 10, "frame=sum file=a.c line=9")),
                   4000);
}

static void writes_of_a_few_bytes_are_overhead(void **state)
{
    (void)state;
    const char *json = json_of_writes(8);
    assert_string_equal(json_text_at(json, "findings.0.kind"), "tiny_transfers");
    assert_share(json, "findings.0.share", 0.75);
    assert_near(json_at(json, "findings.0.line"), 4, 0);
    /* The 20 other samples could be 2 x sqrt(20) more, of 100 ns each, on two cores. */
    assert_ns(json, "findings.0.predicted_elapsed_s", 1000 + 447.2);
    assert_near(json_at(json_of_writes(2048), "findings.#"), 0, 0);
}

/* Two threads update one word in 4 of each 10 samples. The fifth is as given. */
static const char *json_of_updates(const char *fifth)
{
    g_autoptr(GString) lines = g_string_new("0 2 thread_begin\n");
    for (int from_ns = 0; from_ns < 4000; from_ns += 1000)
        for (int thread = 1; thread <= 2; thread++)
            g_string_append_printf(
                lines, "%s%s%s",
                samples_at(thread, from_ns, 4,
                           "access=write cache_line=1 size=8 frame=draw file=a.c line=4"),
                samples_at(thread, from_ns + 400, 1, fifth),
                samples_at(thread, from_ns + 500, 5, "frame=sum file=a.c line=9"));
    return json_of("explain", lines->str, 4000);
}

static void writes_are_a_fight_unless_a_lock_may_guard_them(void **state)
{
    (void)state;
    const char *json = json_of_updates("frame=sum file=a.c line=9");
    assert_string_equal(json_text_at(json, "findings.0.kind"), "shared_write");
    assert_share(json, "findings.0.share", 0.4);
    json = json_of_updates("access=atomic frame=take file=a.c line=2");
    assert_near(json_at(json, "losses.inflation"), 0, 0);
}

/* In each of 40 steps one thread works for 1000, and they take turns. The other works for 20 in
 * half the steps, which is too little to count as parallel, and for 200 in the rest. */
static void a_very_uneven_share_is_not_serial_code(void **state)
{
    (void)state;
    g_autoptr(GString) lines = g_string_new("0 2 thread_begin\n");
    for (int step = 0; step < 40; step++) {
        const int from_ns = 1000 * step, busy = 1 + step % 2;
        const char *wait = "wait_begin reason=barrier name=run file=a.c line=7";
        g_string_append(lines, samples_at(busy, from_ns, 9, "frame=grind file=a.c line=3"));
        g_string_append_printf(lines, "%d %d %s\n%d %d %s\n%d 1 wait_end\n%d 2 wait_end\n",
                               from_ns + (step < 20 ? 20 : 200), 3 - busy, wait, from_ns + 1000,
                               busy, wait, from_ns + 1000, from_ns + 1000);
    }
    const char *json = json_of("explain", lines->str, 40000);
    assert_near(json_at(json, "findings.#"), 1, 0);
    assert_share(json, "losses.imbalance", (20 * 980 + 20 * 800) / 80000.0);
}

static void tasks_outside_any_region_are_serial(void **state)
{
    (void)state;
    const char *json = json_of("explain",
                               "0 1 info key=capabilities value=\"regions lines\"\n"
                               "0 1 task_spawn task=1 name=f file=a.c line=5\n"
                               "0 1 task_run task=1\n4000 1 task_done task=1\n",
                               4000);
    assert_share(json, "losses.serial", 0.5);
    assert_contains(json_text_at(json, "findings.0.advice"), "outside any parallel region");
}

/* Three threads have two thirds of a CPU each, and spend half of that on a lock in rand(). */
static void a_lock_that_burns_cpu_is_not_preemption(void **state)
{
    (void)state;
    g_autoptr(GString) lines = g_string_new(NULL);
    for (int thread = 1; thread <= 3; thread++)
        g_string_append_printf(
            lines, "0 %d cpu_share preempted_ppm=333333\n%s%s", thread,
            samples_at(thread, 0, 20,
                       "state=system call=futex frame=rand module=libc.so.6 system=true "
                       "frame=draw file=a.c line=4"),
            samples_at(thread, 2000, 20, "frame=sum file=a.c line=9"));
    const char *json = json_of("explain", lines->str, 4000);
    assert_near(json_at(json, "losses.contention"), 0.5, 0.001);
    assert_near(json_at(json, "losses.preempted"), 0, 0.001);
}

/* Two workers are done after 600 of each 1000, but their master looks only when its sleep ends. */
static void a_sleep_that_polls_is_what_the_workers_wait_for(void **state)
{
    (void)state;
    g_autoptr(GString) lines = g_string_new("0 2 thread_begin name=f file=a.c line=2\n"
                                            "0 3 thread_begin name=f file=a.c line=2\n");
    for (int from_ns = 0; from_ns < 10000; from_ns += 1000) {
        g_string_append_printf(lines,
                               "%d 1 wait_begin reason=sleep name=main file=a.c line=8\n"
                               "%d 1 wait_end\n",
                               from_ns + 20, from_ns + 1000);
        for (int thread = 2; thread <= 3; thread++)
            g_string_append_printf(lines,
                                   "%d %d wait_begin reason=condition name=f file=a.c line=4\n"
                                   "%d %d wait_end\n",
                                   from_ns + 600, thread, from_ns + 1000, thread);
    }
    const char *json = json_of("explain", lines->str, 10000);
    assert_string_equal(json_text_at(json, "findings.0.kind"), "sleep");
    assert_share(json, "findings.0.share", 0.4);
}

/* Two threads start together, and one ends after a thirtieth of the other's time. */
static void a_short_thread_beside_a_long_one_is_uneven(void **state)
{
    (void)state;
    const char *json =
        json_of("explain",
                "0 1 wait_begin reason=join\n0 2 thread_begin name=f file=a.c line=2\n"
                "10 3 thread_begin name=f file=a.c line=2\n300 2 thread_end\n"
                "9000 3 thread_end\n9000 1 wait_end\n",
                9000);
    assert_string_equal(json_text_at(json, "findings.0.kind"), "uneven_threads");
}

/* Four threads have half a CPU each. At any time, two work and the other two spin. */
static void spinning_among_too_many_threads_is_one_finding(void **state)
{
    (void)state;
    g_autoptr(GString) lines = g_string_new(NULL);
    for (int thread = 1; thread <= 4; thread++) {
        g_string_append_printf(lines, "0 %d cpu_share preempted_ppm=500000\n", thread);
        for (int turn = 0; turn < 8; turn++)
            g_string_append(lines, samples_at(thread, 1000 * turn, 10,
                                              turn % 4 == thread - 1 || turn % 4 == thread % 4
                                                  ? "frame=sum file=a.c line=9"
                                                  : "spin=flag frame=meet file=a.c line=4"));
    }
    const char *json = json_of("explain", lines->str, 8000);
    assert_near(json_at(json, "findings.#"), 1, 0);
    assert_string_equal(json_text_at(json, "findings.0.kind"), "oversubscribed");
    assert_near(json_at(json, "findings.0.share"), 0.5, 0.01);
}

/* Of 100 ms, a thread waits 40 for a lock and 40 for a CPU, and sleeps that many times. */
static const char *json_of_sleeps(int count)
{
    return json_of("explain",
                   text_of("0 2 thread_begin\n0 2 wait_begin reason=lock name=f file=a.c line=3\n"
                           "40000000 2 wait_end\n40000000 2 cpu_share preempted_ppm=1000000\n"
                           "80000000 2 cpu_share\n"
                           "100000000 2 cpu_totals cpu_ns=20000000 voluntary=%d\n",
                           count),
                   100000000);
}

static void many_brief_delays_belong_to_the_lock(void **state)
{
    (void)state;
    assert_share(json_of_sleeps(4000), "losses.contention", 0.4);
    assert_share(json_of_sleeps(10), "losses.contention", 0.2);
}

static void starting_a_node_worker_is_overhead(void **state)
{
    (void)state;
    const char *start =
        "frame=\"(generated code)\" system=true frame=node::CreateEnvironment module=/bin/node";
    const char *json = json_of("explain",
                               text_of("0 1 info key=runtime value=Node\n0 2 thread_begin\n%s%s",
                                       samples_at(2, 0, 30, start),
                                       samples_at(2, 3000, 10, "frame=uv_run module=/bin/node")),
                               4000);
    assert_share(json, "losses.overhead", 3000.0 / 8000);
    assert_contains(json_text_at(json, "findings.0.advice"), "Each Worker");
}

/* Of a pool of two, one gets ten jobs in a row and the other none. */
static void one_busy_worker_does_not_take_turns(void **state)
{
    (void)state;
    const char *wait = "wait_begin reason=condition name=f file=a.c line=4";
    g_autoptr(GString) lines =
        g_string_new(text_of("0 1 wait_begin reason=join\n0 2 thread_begin name=f file=a.c line=2\n"
                             "0 3 thread_begin name=f file=a.c line=2\n0 3 %s\n",
                             wait));
    for (int end_ns = 1000; end_ns <= 10000; end_ns += 1000)
        g_string_append_printf(lines, "%d 2 %s\n%d 2 wait_end\n", end_ns - 10, wait, end_ns);
    const char *json = json_of("explain", lines->str, 10000);
    assert_string_equal(json_text_at(json, "findings.0.kind"), "one_thread");
    assert_contains(json_text_at(json, "findings.0.advice"), "a single piece of work");
}

/* In a parallel region of 100 ms, the second thread reaches the barrier after so long. */
static const char *cause_with_second_share(int share_ns)
{
    g_autoptr(GString) lines = g_string_new("0 1 region_begin kind=parallel\n");
    for (int thread = 1; thread <= 2; thread++)
        g_string_append_printf(lines,
                               "0 %d task_spawn task=%d role=implicit name=f file=a.c line=3\n"
                               "0 %d task_run task=%d\n",
                               thread, thread, thread, thread);
    g_string_append_printf(lines, "%d 2 wait_begin reason=barrier\n", share_ns);
    return json_text_at(json_of("explain", lines->str, 100000000), "findings.0.cause");
}

static void a_small_share_of_a_region_makes_it_uneven(void **state)
{
    (void)state;
    assert_string_equal(cause_with_second_share(3000000), "imbalance");
    assert_string_equal(cause_with_second_share(20000), "serial");
}

/* Ten lines have a twelfth each, under one call of parse(), and two more lie elsewhere. */
static void a_flat_profile_is_placed_at_the_call_round_it(void **state)
{
    (void)state;
    g_autoptr(GString) lines = g_string_new(NULL);
    for (int i = 0; i < 12; i++)
        g_string_append(lines,
                        samples_at(1, 500 * i, 5,
                                   text_of("frame=f file=a.c line=%d frame=%s file=a.c line=%d "
                                           "frame=main file=a.c line=90",
                                           i + 1, i < 10 ? "parse" : "print", i < 10 ? 50 : 60)));
    const char *json = json_of("explain", lines->str, 6000);
    assert_near(json_at(json, "findings.0.line"), 50, 0);
    assert_share(json, "findings.0.code.0.share", 1.0 / 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(one_lock_is_one_finding),
        SCENARIO(sleeps_under_a_lock_remain_without_it),
        SCENARIO(so_do_sleeps_in_a_loop_under_a_hidden_lock),
        SCENARIO(a_sampled_sleep_does_not_rename_a_recorded_one),
        SCENARIO(many_small_losses_are_one_pattern),
        SCENARIO(hot_lines_are_the_user_s_own),
        SCENARIO(graph_and_explain_agree_on_work),
        SCENARIO(what_is_lacking_is_said),
        SCENARIO(source_is_shown_if_it_is_unchanged),
        SCENARIO(directives_without_effect_are_named),
        SCENARIO(cpus_without_threads_are_counted),
        SCENARIO(tiny_pieces_are_one_finding),
        SCENARIO(a_wake_up_for_each_item_is_too_fine),
        SCENARIO(writes_of_a_few_bytes_are_overhead),
        SCENARIO(writes_are_a_fight_unless_a_lock_may_guard_them),
        SCENARIO(a_very_uneven_share_is_not_serial_code),
        SCENARIO(tasks_outside_any_region_are_serial),
        SCENARIO(a_flat_profile_is_placed_at_the_call_round_it),
        SCENARIO(a_small_share_of_a_region_makes_it_uneven),
        SCENARIO(one_busy_worker_does_not_take_turns),
        SCENARIO(starting_a_node_worker_is_overhead),
        SCENARIO(many_brief_delays_belong_to_the_lock),
        SCENARIO(a_lock_that_burns_cpu_is_not_preemption),
        SCENARIO(a_sleep_that_polls_is_what_the_workers_wait_for),
        SCENARIO(a_short_thread_beside_a_long_one_is_uneven),
        SCENARIO(spinning_among_too_many_threads_is_one_finding),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
