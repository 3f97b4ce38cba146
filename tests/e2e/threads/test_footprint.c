/* What the preloads take from a program, and what they add to it: stack, libraries and symbols. */
#include <stdlib.h>
#include <string.h>

#include "recording.h"

#define RECORD "emberline record --quiet -- "
#define LIBRARY "$BUILD/libtrace/record"

/* The bounds that docs/threads.md gives. */
enum { THREAD_LOCAL_BYTES = 128, WRAPPER_BYTES = 768 };

static void a_wrapper_needs_little_stack(void **state)
{
    (void)state;
    g_auto(GStrv) plain = g_strsplit(shell_ok(BUILT "stack_use"), "\n", -1);
    g_auto(GStrv) recorded = g_strsplit(record(BUILT "stack_use"), "\n", -1);
    assert_int_equal(g_strv_length(plain), 16);
    assert_int_equal(g_strv_length(recorded), 16);
    for (size_t i = 0; plain[i][0] != '\0'; i++) {
        const long more = atol(strchr(recorded[i], ' ')) - atol(strchr(plain[i], ' '));
        const long allowed = (g_str_has_prefix(plain[i], "thread/") ? THREAD_LOCAL_BYTES : 0) +
                             (strstr(plain[i], "/nothing") == NULL ? WRAPPER_BYTES : 0);
        print_message("%s, and %ld more when recorded\n", plain[i], more);
        assert_true(more <= allowed);
    }
    assert_int_equal(count_of(happenings(EMBER_EV_WAIT_BEGIN, "stack_use.c", "nap")), 2);
}

static void a_wrapper_accepts_what_libc_does(void **state)
{
    (void)state;
    const char *const plain = shell_ok(BUILT "arguments");
    assert_contains(plain, "sigtimedwait(&none, null, unreadable) = -1, errno 14\n");
    assert_string_equal(record(BUILT "arguments"), plain);
}

/* The second is the case in which the program writes the trace itself. */
static void no_library_comes_in_but_emberlines_own(void **state)
{
    (void)state;
    const char *const list = "grep -o '/[^ ]*[.]so[.0-9]*$' /proc/self/maps";
    const char *const others = "grep -v /libemberline- | sort -u";
    const char *const plain = shell_ok("%s | %s", list, others);
    assert_contains(plain, "libc.so");
    assert_string_equal(shell_ok(RECORD "%s | %s", list, others), plain);
    assert_string_equal(shell_ok("rm trace.ember; ulimit -f 2000; " RECORD "%s | %s", list, others),
                        plain);
    shell_ok("emberline check trace.ember");
}

static void a_plugin_gets_its_own_zstd(void **state)
{
    (void)state;
    write_file("zstd.c", "int ZSTD_of_the_future(void) { return 42; }");
    write_file("plugin.c", "#include <stdio.h>\nint ZSTD_of_the_future(void);\n"
                           "int main(void) { return printf(\"%d\", ZSTD_of_the_future()) < 0; }");
    shell_ok("gcc -shared -fPIC zstd.c -Wl,-soname,libzstd.so.1 -o libzstd.so.1 && "
             "gcc -shared -fPIC plugin.c ./libzstd.so.1 -Wl,-rpath,\"$PWD\" -o plugin.so");
    assert_string_equal(record(BUILT "host ./plugin.so"), "42");
}

static void a_program_finds_no_library_that_it_lacks(void **state)
{
    (void)state;
    shell_ok("gcc -fPIC -pie " PROGRAMS "probes.c -o probes && "
             "gcc -fPIC -shared " PROGRAMS "probes.c -o probes.so");
    assert_string_equal(record("./probes"), "done\n");
    assert_string_equal(record(BUILT "host ./probes.so"), "done\n");
}

/* A name with one @ is only for callers that ask for that version. The _v1 names are the ones that
 * emberline.h reserves. */
static void every_other_export_is_a_function_of_libc(void **state)
{
    (void)state;
    shell_ok("nm -D --defined-only \"$(gcc -print-file-name=libc.so.6)\" | "
             "sed 's/.* //; s/@.*//' | sort -u > libc");
    shell_ok(
        "nm -D --defined-only $(" RECORD "printenv LD_PRELOAD | tr : ' ') | "
        "sed -n 's/^[0-9a-f]* [^A] //p' | grep -v '[^@]@[^@]' | sed 's/@.*//' | sort -u > ours");
    assert_contains(read_file("ours", NULL), "pthread_create\n");
    assert_string_equal(shell_ok("comm -23 ours libc | sed '/^ember_[a-z]*_v1$/d'"), "");
}

static void a_process_has_one_recorder(void **state)
{
    (void)state;
    write_file("marks.c", "#include <emberline.h>\n#include <unistd.h>\n"
                          "int main(void) { ember_mark(\"here\"); return usleep(1); }");
    write_file("deep.c", "#include <dlfcn.h>\nint main(void) { return ((int (*)(void))dlsym("
                         "dlopen(\"./marks.so\", RTLD_NOW | RTLD_DEEPBIND), \"main\"))(); }");
    shell_ok(
        "cc=\"gcc -I$SOURCE/libtrace/include -L" LIBRARY " -Wl,-rpath," LIBRARY "\"; "
        "$cc marks.c -lemberline -o shared && $cc marks.c -l:libemberline.a -lzstd -o static && "
        "$cc -shared -fPIC marks.c -lemberline -o marks.so && $cc deep.c -o deep");
    const char *const commands[] = {"./shared", "./static", BUILT "host ./marks.so", "./deep"};
    const char *const ways[] = {"", "ulimit -f 2000; "};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        for (size_t way = 0; way < G_N_ELEMENTS(ways); way++) {
            shell_ok("rm -f trace.ember*; %s" RECORD "%s", ways[way], commands[i]);
            assert_string_equal(shell_ok("emberline check trace.ember* >&2 && emberline dump "
                                         "trace.ember | grep -oE ' (process_begin|mark) '"),
                                " process_begin \n mark \n");
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(a_wrapper_needs_little_stack),
        SCENARIO(a_wrapper_accepts_what_libc_does),
        SCENARIO(no_library_comes_in_but_emberlines_own),
        SCENARIO(a_plugin_gets_its_own_zstd),
        SCENARIO(a_program_finds_no_library_that_it_lacks),
        SCENARIO(every_other_export_is_a_function_of_libc),
        SCENARIO(a_process_has_one_recorder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
