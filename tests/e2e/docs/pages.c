/* The manual is true: the commands of its `console` blocks run, its whole examples work, and its
 * links lead somewhere. */
#include "support.h"

/* Opens the window, and closes it once it is there. The key goes to whatever has the focus, since
 * the window may be gone before its release. */
#define IN_A_WINDOW                                                                                \
    "xvfb-run -a sh -c '%s & xdotool search --sync --onlyvisible --name emberline windowfocus "    \
    "--sync && xdotool key q && wait $!'"

static GStrv pages(void)
{
    const char *list = shell_ok("ls $SOURCE/*.md $SOURCE/docs/*.md $SOURCE/format-spec/*.md");
    return g_strsplit(g_strchomp((char *)list), "\n", 0);
}

/* What the first group of each match holds. */
static GStrv matches(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GStrvBuilder) found = g_strv_builder_new();
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *group = g_match_info_fetch(match, 1);
        g_strv_builder_add(found, group);
    }
    return g_strv_builder_end(found);
}

/* The first block in a language whose text begins with `start`. */
static const char *block_of(const char *page, const char *language, const char *start)
{
    const char *text = read_file(text_of("%s/docs/%s", getenv("SOURCE"), page), NULL);
    g_auto(GStrv) blocks = matches(text_of("(?s)^```%s\n(%s.*?)^```", language, start), text);

    assert_non_null(blocks[0]);
    return text_of("%s", blocks[0]);
}

/* A folder as a reader has it: the source tree's files, and programs of their own. */
static void furnish(const char *folder)
{
    shell_ok("mkdir %s && ln -s $SOURCE/samples $SOURCE/tests %s", folder, folder);
    write_file(text_of("%s/Main.hs", folder), "main = print (length (show (3 ^ 99999)))\n");
    write_file(text_of("%s/program.c", folder), "int main(void) {\n#pragma omp parallel\n;}\n");
}

static void install(void)
{
    shell_ok("meson install --quiet --no-rebuild -C \"$BUILD\" --destdir \"$PWD/tree\"");
    const char *libdir = shell_ok("find \"$PWD/tree\" -name libemberline.so -printf %%h");

    g_setenv("PATH", text_of("%s:%s/samples", getenv("PATH"), getenv("BUILD")), TRUE);
    g_setenv("PKG_CONFIG_PATH", text_of("%s/pkgconfig", libdir), TRUE);
    g_setenv("LD_LIBRARY_PATH", libdir, TRUE);
    g_unsetenv("WAYLAND_DISPLAY");
}

static void the_commands_run(void **state)
{
    (void)state;
    g_auto(GStrv) paths = pages();
    int count = 0;

    install();
    for (int page = 0; paths[page] != NULL; page++) {
        g_auto(GStrv) commands = matches("^\\$ (.*?)(?: +#.*)?$", read_file(paths[page], NULL));
        const char *folder = text_of("page%d", page);

        furnish(folder);
        for (char **command = commands; *command != NULL; command++, count++) {
            const bool views = g_str_has_prefix(*command, "emberline view");
            shell_ok("cd %s && %s", folder, views ? text_of(IN_A_WINDOW, *command) : *command);
        }
    }
    assert_true(count > 40);
}

static void the_text_trace_and_the_reader_work(void **state)
{
    (void)state;
    install();
    write_file("trace.txt", block_of("text-form.md", "text", ""));
    write_file("count.c", block_of("reader.md", "c", ""));
    const char *counts = shell_ok("emberline check trace.txt && "
                                  "emberline export trace.txt -o trace.ember && "
                                  "cc count.c $(pkg-config --cflags --libs emberline-reader) && "
                                  "./a.out trace.ember");
    assert_contains(counts, "task_spawn 2\n");
    assert_contains(counts, "idle_end 1\n");
}

static void the_worked_example_has_the_figures_given(void **state)
{
    (void)state;
    write_file("trace.txt", block_of("architecture.md", "text", "emberline-text"));
    const char *json = shell_ok("emberline explain --json trace.txt");
    assert_near(json_at(json, "useful"), 10.0 / 16, 1e-6);
    assert_near(json_at(json, "losses.imbalance"), 4.0 / 16, 1e-6);
    assert_near(json_at(json, "losses.serial"), 2.0 / 16, 1e-6);
    assert_contains(json_text_at(json, "unseen.0.what"), "preempted");
}

/* An anchor is its heading in lower case, with hyphens for spaces and no other punctuation. */
static bool has_anchor(const char *path, const char *anchor)
{
    return shell("sed -n 's/^#* //p' '%s' | tr 'A-Z ' a-z- | tr -cd 'a-z0-9_\n-' | grep -qx '%s'",
                 path, anchor)
               .status == 0;
}

static void the_links_lead_somewhere(void **state)
{
    (void)state;
    g_auto(GStrv) paths = pages();

    for (char **page = paths; *page != NULL; page++) {
        g_auto(GStrv) links = matches("\\]\\((?!https?:)([^)]+)\\)", read_file(*page, NULL));
        g_autofree char *folder = g_path_get_dirname(*page);

        for (char **link = links; *link != NULL; link++) {
            g_auto(GStrv) parts = g_strsplit(*link, "#", 2);
            const char *path = parts[0][0] == '\0' ? *page : text_of("%s/%s", folder, parts[0]);

            if (!g_file_test(path, G_FILE_TEST_EXISTS) ||
                (parts[1] != NULL && !has_anchor(path, parts[1])))
                fail_msg("%s links to %s", *page, *link);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(the_commands_run),
        SCENARIO(the_text_trace_and_the_reader_work),
        SCENARIO(the_worked_example_has_the_figures_given),
        SCENARIO(the_links_lead_somewhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
