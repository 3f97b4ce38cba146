/* Programs compiled against the first release's headers run with today's shared libraries. The
 * recording header is inline, so such a program holds that release's way of writing to a ring. */
#include <string.h>

#include "pool_figures.h"

/* Links by the name that the release's programs ask the loader for. */
static void build(const char *compiler, const char *source, const char *folder, const char *library)
{
    shell_ok("tar -xzf " RELEASED "/headers.tar.gz && folder=\"$BUILD\"/libtrace/%s && "
             "%s -O2 -Iinclude \"$SOURCE\"/tests/e2e/released/programs/%s -pthread "
             "-L\"$folder\" -Wl,-rpath,\"$folder\" -l:%s -o $(echo %s | cut -d. -f1)",
             folder, compiler, source, library, source);
}

static void build_pool(void)
{
    build("cc", "pool.c", "record", "libemberline.so.0");
}

static void a_program_runs_unrecorded(void **state)
{
    (void)state;
    build_pool();
    assert_string_equal(shell_ok("./pool 8 0"), "not recorded\n");
}

/* With so many jobs, each ring grows and wraps many times. */
static void a_program_is_recorded_in_either_way(void **state)
{
    (void)state;
    build_pool();
    const char *const ways[] = {"emberline record -q -o t.ember --", "EMBERLINE_TRACE=t.ember",
                                "EMBERLINE_CLOCK=monotonic EMBERLINE_TRACE=t.ember"};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        assert_string_equal(shell_ok("EMBERLINE_BUFFER=256K %s ./pool 100000 0", ways[i]),
                            "recorded\n");
        check_pool_counts("t.ember", 100000);
    }
}

static void its_classes_keep_their_bits(void **state)
{
    (void)state;
    build_pool();
    const struct {
        const char *name, *event;
    } classes[] = {{"tasks", " task_run "},  {"waits", " wait_begin "}, {"idle", " idle_begin"},
                   {"gc", " gc_begin "},     {"spans", " span_begin "}, {"marks", " mark "},
                   {"counters", " counter "}};
    for (size_t on = 0; on < G_N_ELEMENTS(classes); on++) {
        const char *events = shell_ok(
            "EMBERLINE_EVENTS=%s EMBERLINE_TRACE=t.ember ./pool 8 0 && emberline dump t.ember",
            classes[on].name);
        for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
            assert_int_equal(strstr(events, classes[i].event) != NULL, i == on);
    }
}

static void the_guards_of_cpp_are_recorded(void **state)
{
    (void)state;
    require_program("c++");
    build("c++", "guards.cpp", "record", "libemberline.so.0");
    shell_ok("emberline record -q -o t.ember -- ./guards");
    const char *const thrice[] = {"task_done", "span_end", "wait_end"};
    for (size_t i = 0; i < G_N_ELEMENTS(thrice); i++)
        assert_string_equal(shell_ok("emberline dump t.ember | grep -cw %s", thrice[i]), "3\n");
}

static void a_reader_reads_old_traces_and_new_ones(void **state)
{
    (void)state;
    build_pool();
    build("cc", "list.c", "read", "libemberline-reader.so.0");
    shell_ok("emberline record -q -o new.ember -- ./pool 8 10000");
    const char *const traces[] = {RELEASED "/pool.ember", "new.ember"};
    for (size_t i = 0; i < G_N_ELEMENTS(traces); i++)
        assert_string_equal(
            shell_ok("./list %s > events && sort events | uniq -c | tr -s ' '", traces[i]),
            " 1 counter value=-42\n 1 mark spawned\n 8 task_spawn job\n 1 task_spawn last\n"
            " 1 task_spawn root\n 3 task_spawn unused\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_program_runs_unrecorded),
        SCENARIO(a_program_is_recorded_in_either_way),
        SCENARIO(its_classes_keep_their_bits),
        SCENARIO(the_guards_of_cpp_are_recorded),
        SCENARIO(a_reader_reads_old_traces_and_new_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
