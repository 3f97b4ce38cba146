/* Stands in for libFuzzer's main: runs the target on each file that it is given. */
#include <setjmp.h>
#include <stdarg.h>

#include "fuzz.h"

#include <cmocka.h>
#include <glib.h>

static char **paths;

static uint32_t replay(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    uint32_t count = 0;
    for (const char *name = NULL; folder != NULL && (name = g_dir_read_name(folder)) != NULL;) {
        g_autofree char *inner = g_build_filename(path, name, NULL);
        count += replay(inner);
    }
    if (folder != NULL)
        return count;
    g_autofree char *bytes = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    return LLVMFuzzerTestOneInput((const uint8_t *)bytes, size) == 0;
}

static void the_corpus_replays(void **state)
{
    (void)state;
    assert_non_null(paths[0]);
    for (char **path = paths; *path != NULL; path++)
        assert_true(replay(*path) > 0);
}

int main(int argc, char **argv)
{
    (void)argc;
    paths = argv + 1;
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_corpus_replays)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
