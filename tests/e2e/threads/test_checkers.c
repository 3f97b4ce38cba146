/* Sanitizers and Valgrind report of a recorded program what they report of it unrecorded. */
#include "recording.h"

#define LIBRARY "$BUILD/libtrace/record"
#define WITH_API                                                                                   \
    "-DWITH_API -I$SOURCE/libtrace/include -L" LIBRARY " -Wl,-rpath," LIBRARY " -lemberline"

/* Each of 10 rounds has 3 threads. */
static void finds_nothing(const char *command)
{
    const struct outcome run = shell("emberline record --quiet -- %s correct", command);
    assert_string_equal(run.err, "");
    assert_string_equal(run.out, "30\n");
    assert_int_equal(run.status, 0);
    assert_string_equal(shell_ok("emberline dump trace.ember | grep -c ' reason=sleep'"), "30\n");
}

static void still_finds(const char *command, const char *scenario, const char *report)
{
    /* Into files, since shell() takes a sanitizer's report for one on emberline itself. */
    const struct outcome plain = shell("%s %s 2> plain", command, scenario);
    const struct outcome recorded =
        shell("emberline record --quiet -- %s %s 2> recorded", command, scenario);
    assert_contains(read_file("plain", NULL), report);
    assert_contains(read_file("recorded", NULL), report);
    assert_int_not_equal(plain.status, 0);
    assert_int_equal(recorded.status, plain.status);
}

static void build(const char *compiler, const char *sanitizer)
{
    require_program(compiler);
    shell_ok("%s -g -pthread -fsanitize=%s " PROGRAMS "checked.c " WITH_API " -o checked", compiler,
             sanitizer);
    if (shell("./checked correct").status != 0)
        skip_because("this machine cannot run a sanitizer");
}

static const char *const compilers[] = {"gcc", "clang"};

static void thread_sanitizer_sees_the_same(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        build(compilers[i], "thread");
        finds_nothing("./checked");
        still_finds("./checked", "race", "data race");
        still_finds("./checked", "lock_order", "lock-order-inversion");

        /* A child that wrote the trace itself would need a thread, which the sanitizer forbids. */
        const struct outcome alone = shell("EMBERLINE_TRACE=alone.ember ./checked forks");
        assert_string_equal(alone.out, "7\n");
        assert_contains(alone.err, "die_after_fork=0");
        assert_string_equal(record("./checked forks"), "7\n");
    }
}

static void address_sanitizer_sees_the_same(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        build(compilers[i], "address");
        finds_nothing("./checked");
        still_finds("./checked", "overflow", "heap-buffer-overflow");
        still_finds("./checked", "leak", "lose_a_barrier");
    }
}

static void leak_sanitizer_sees_the_same(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        build(compilers[i], "leak");
        finds_nothing("./checked");
        still_finds("./checked", "leak", "lose_a_barrier");
    }
}

/* GCC has none. */
static void memory_sanitizer_sees_the_same(void **state)
{
    (void)state;
    build("clang", "memory");
    finds_nothing("./checked");
    still_finds("./checked", "uninitialized", "use-of-uninitialized-value");
}

static void a_wait_keeps_its_line_under_a_sanitizer(void **state)
{
    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        build(compilers[i], "thread");
        record("./checked correct");
        assert_int_equal(count_of(happenings(EMBER_EV_WAIT_BEGIN, "checked.c", "holding")), 30);
    }
}

static void valgrind_sees_the_same(void **state)
{
    (void)state;
    const struct {
        const char *tool, *scenario, *report;
    } tools[] = {
        {"helgrind", "race", "Possible data race"},
        {"drd", "race", "Conflicting"},
        {"memcheck", "overflow", "unaddressable"},
    };
    require_program("valgrind");
    shell_ok("gcc -g -pthread " PROGRAMS "checked.c " WITH_API " -o checked");
    for (size_t i = 0; i < G_N_ELEMENTS(tools); i++) {
        const char *const command =
            text_of("valgrind -q --error-exitcode=9 --tool=%s ./checked", tools[i].tool);
        finds_nothing(command);
        still_finds(command, tools[i].scenario, tools[i].report);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(thread_sanitizer_sees_the_same),
        SCENARIO(address_sanitizer_sees_the_same),
        SCENARIO(leak_sanitizer_sees_the_same),
        SCENARIO(memory_sanitizer_sees_the_same),
        SCENARIO(a_wait_keeps_its_line_under_a_sanitizer),
        SCENARIO(valgrind_sees_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
