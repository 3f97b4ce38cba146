/* What `meson install` gives works from wherever it is put, by each way of finding it. */
#include "support.h"

#include <stdlib.h>

#define POOL "\"$SOURCE/samples/languages/pool.cpp\""
#define HASHES "\"$SOURCE/samples/languages/hashes.py\""
#define USER "\"$SOURCE/tests/e2e/install/user\""

/* Installs into a staging folder, which is not the prefix that the tree was built for. Returns the
 * start of a shell line that uses it, and that sets $PREFIX and $LIBDIR. */
static const char *install(void)
{
    shell_ok("meson install --quiet -C \"$BUILD\" --destdir \"$PWD/moved\"");
    return "PREFIX=$(dirname \"$(find \"$PWD/moved\" -type d -name bin)\") && "
           "LIBDIR=$(dirname \"$(find \"$PWD/moved\" -name libemberline.so)\") && "
           "export PATH=\"$PREFIX/bin:$PATH\" PKG_CONFIG_PATH=\"$LIBDIR/pkgconfig\" &&";
}

static void programs_link_by_pkg_config_and_by_cmake(void **state)
{
    (void)state;
    const char *installed = install();
    shell_ok("%s " USER "/try pkg-config", installed);
    shell_ok("%s " USER "/try cmake \"$PREFIX\"", installed);
}

static void programs_link_to_a_subproject(void **state)
{
    (void)state;
    shell_ok(USER "/try subproject \"$SOURCE\"");
}

static void the_libraries_have_sonames_and_export_only_ember_names(void **state)
{
    (void)state;
    const char *installed = install();
    const char *const names[] = {"libemberline.so", "libemberline-reader.so"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        assert_contains(shell_ok("%s readelf -d \"$LIBDIR/%s\"", installed, names[i]),
                        text_of("soname: [%s.0]", names[i]));
        shell_ok("%s nm -D --defined-only -j \"$LIBDIR/%s\" >exported", installed, names[i]);
        shell_ok("grep -q ^ember_ exported");
        assert_string_equal(shell("grep -vi ^ember exported").out, "");
    }
}

static void a_moved_tree_finds_its_preloads(void **state)
{
    (void)state;
    const char *installed = install();
    shell_ok("cc -g -O2 -fopenmp " USER "/uneven.c -o uneven");
    shell_ok("%s emberline record -- ./uneven", installed);
    assert_contains(shell_ok("%s emberline dump trace.ember", installed), "uneven.c");
    const char *maps = shell_ok("%s emberline record -- cat /proc/self/maps", installed);
    assert_contains(maps, "/moved/");
    assert_lacks(maps, text_of("%s/libtrace", g_getenv("BUILD")));
}

static void the_manual_has_every_command_option_variable_and_call(void **state)
{
    (void)state;
    require_program("scdoc");
    const char *installed = install();
    const char *missing = shell_ok(
        "%s cd \"$PREFIX/share/man\" && lacks() { for word in $2; do "
        "  sed 's/\\\\-/-/g; s/\\\\f.//g' $1 | grep -qwe $word || echo $1 lacks $word; done; } && "
        "for command in $(emberline --help | sed -n 's/^  \\([a-z]*\\)  .*/\\1/p' | grep . || "
        "  echo none); do "
        "  lacks man1/emberline.1 emberline-$command; "
        "  lacks man1/emberline-$command.1 \"$(emberline $command --help | grep -oe '--[a-z-]*')\";"
        "done && "
        "lacks man1/emberline.1 \"$(grep -o 'EMBERLINE_[A-Z_]*' \"$SOURCE/docs/recording.md\")\" &&"
        "lacks man3/emberline.3 \"$(sed -n 's/^EMBER_CALL_ [a-z_]* \\([a-z_]*\\)(.*;$/\\1/p' "
        "  \"$PREFIX/include/emberline.h\")\"",
        installed);
    assert_string_equal(missing, "");
}

/* A command's page is made from its help, which a command that is left out cannot give. */
static void a_build_without_the_viewer_lacks_only_its_pages(void **state)
{
    (void)state;
    require_program("scdoc");
    shell_ok("meson setup -Dviewer=disabled -Dtests=disabled bare \"$SOURCE\"");
    const char *files = shell_ok("meson introspect --installed bare");
    assert_contains(files, "emberline-stats.1");
    assert_lacks(files, "emberline-view.1");
    assert_lacks(files, "emberline-render.1");
}

static const char *stats_of_the_last_run(void)
{
    shell_ok("emberline check trace.ember");
    return shell_ok("emberline stats --json trace.ember");
}

static void cpp_guards_end_their_task_when_it_throws(void **state)
{
    (void)state;
    const char *out =
        shell_ok("%s c++ -std=c++11 " POOL " $(pkg-config --cflags --libs emberline) "
                 "-Wl,-rpath,\"$LIBDIR\" -pthread -o pool && emberline record -- ./pool",
                 install());
    assert_contains(out, "0: it never reaches 1\n");
    assert_contains(out, "9: 19 steps\n");
    assert_near(json_at(stats_of_the_last_run(), "sparks.converted"), 10, 0);
    assert_string_equal(shell_ok("emberline dump trace.ember | grep -c ' task_done'"), "10\n");
    assert_string_equal(shell_ok("emberline dump trace.ember | grep -c ' span_end'"), "10\n");
}

static void disabled_cpp_guards_need_no_library(void **state)
{
    (void)state;
    shell_ok("clang++ -std=c++20 -Wall -Wextra -Werror -DEMBER_DISABLE "
             "-I\"$SOURCE/libtrace/include\" " USER "/guards.cpp -o guards");
    assert_lacks(shell_ok("nm --undefined-only guards"), "ember");
}

static void python_records_through_the_plain_functions(void **state)
{
    (void)state;
    const char *out = shell_ok("%s emberline record -- python3 " HASHES, install());
    assert_contains(out, shell_ok("head -c 4000000 /dev/zero | sha256sum | cut -d ' ' -f 1"));
    const char *stats = stats_of_the_last_run();
    assert_near(json_at(stats, "sparks.converted"), 8, 0);
    assert_string_equal(json_text_at(stats, "sites.0.name"), "hash block");
    assert_near(json_at(stats, "sites.0.line"), atoi(shell_ok("grep -n 'hash block' " HASHES)), 0);
}

static const char *bash_completes(const char *words)
{
    return shell_ok("bash -c '. \"$SOURCE/packaging/completion/emberline.bash\"; COMP_WORDS=(%s); "
                    "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _emberline emberline; "
                    "echo ${COMPREPLY[*]}'",
                    words);
}

static void bash_completes_commands_and_options(void **state)
{
    (void)state;
    assert_string_equal(bash_completes("emberline sta"), "stats\n");
    assert_string_equal(bash_completes("emberline stats --js"), "--json\n");
    assert_string_equal(bash_completes("emberline record --out"), "--output\n");
    assert_string_equal(bash_completes("emberline record -- ls --out"), "\n");
}

/* Stands in for the part of zsh that shows the choices, which needs a terminal. */
static const char *zsh_offers(const char *words)
{
    return shell_ok(
        "zsh -fc '_describe() { print -l -- ${(P)@[-1]} }; words=(%s); CURRENT=$#words; "
        "PREFIX=$words[-1]; . $SOURCE/packaging/completion/_emberline'",
        words);
}

static void zsh_completes_commands_and_options(void **state)
{
    (void)state;
    require_program("zsh");
    assert_contains(zsh_offers("emberline s"), "\nstats:");
    assert_contains(zsh_offers("emberline stats --"), "\n--json:");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(programs_link_by_pkg_config_and_by_cmake),
        SCENARIO(programs_link_to_a_subproject),
        SCENARIO(the_libraries_have_sonames_and_export_only_ember_names),
        SCENARIO(a_moved_tree_finds_its_preloads),
        SCENARIO(the_manual_has_every_command_option_variable_and_call),
        SCENARIO(a_build_without_the_viewer_lacks_only_its_pages),
        SCENARIO(cpp_guards_end_their_task_when_it_throws),
        SCENARIO(disabled_cpp_guards_need_no_library),
        SCENARIO(python_records_through_the_plain_functions),
        SCENARIO(bash_completes_commands_and_options),
        SCENARIO(zsh_completes_commands_and_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
