/* A cached index is used only if it is sound and of its trace. */
#include <stdio.h>

#include "import/import.h"
#include "support.h"
#include "timeline/cache.h"

/* Traces of one size, which differ in one time. */
static ember_trace *trace_number(int number)
{
    return trace_from_text(
        text_of("0 1 idle_begin\n%d 1 idle_end\n99 1 mark text=\"end\"", number));
}

static void save(const char *folder, ember_trace *trace, uint64_t max_bytes)
{
    struct trace_metadata *metadata = metadata_create(trace, NULL, NULL);
    struct index *index = index_build(metadata, NULL, NULL, NULL, NULL);

    cache_save(folder, trace, index, max_bytes);
    index_destroy(index);
    metadata_destroy(metadata);
}

static bool is_cached(const ember_trace *trace)
{
    struct index *index = cache_load("cache", trace);
    const bool found = index != NULL;

    index_destroy(index);
    return found;
}

static const char *only_file(void)
{
    return shell_ok("printf %%s cache/*");
}

static void another_traces_index_is_refused(void **state G_GNUC_UNUSED)
{
    ember_trace *old = trace_number(10), *changed = trace_number(11);

    save("cache", changed, CACHE_MAX_BYTES);
    assert_true(is_cached(changed));
    assert_false(is_cached(old));
    save("other", old, CACHE_MAX_BYTES);
    shell_ok("cp other/* %s", only_file());
    assert_false(is_cached(changed));
}

/* Run with an argument, this program only says whether it can use the index of that trace. */
static void another_builds_index_is_refused(void **state G_GNUC_UNUSED)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);

    write_file("t.txt", "emberline-text 1\n0 1 idle_begin\n10 1 idle_end\n");
    shell_ok("emberline export t.txt -o t.ember && cp %s same && cp same other && echo >> other",
             self);
    g_autoptr(ember_trace) trace = ember_trace_open("t.ember", &(ember_error){0});
    save("cache", trace, CACHE_MAX_BYTES);
    assert_string_equal(shell_ok("./same t.ember"), "cached\n");
    assert_string_equal(shell_ok("./other t.ember"), "not cached\n");
}

static void a_damaged_index_is_refused(void **state G_GNUC_UNUSED)
{
    ember_trace *trace = trace_number(10);
    size_t size;

    save("cache", trace, CACHE_MAX_BYTES);

    const char *path = only_file();
    char *bytes = (char *)read_file(path, &size);

    for (size_t at = 0; at < size; at += at < 200 || size - at < 200 ? 1 : 37) {
        bytes[at] ^= 0x10;
        g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
        assert_false(is_cached(trace));
        bytes[at] ^= 0x10;
        g_file_set_contents_full(path, bytes, (gssize)at, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
        assert_false(is_cached(trace));
    }
    save("cache", trace, CACHE_MAX_BYTES);
    assert_true(is_cached(trace));
}

static void a_folder_that_cannot_be_made_is_no_error(void **state G_GNUC_UNUSED)
{
    ember_trace *trace = trace_number(10);

    write_file("cache", "mine");
    save("cache", trace, CACHE_MAX_BYTES);
    assert_false(is_cached(trace));
    assert_string_equal(read_file("cache", NULL), "mine");
}

static void the_least_used_index_makes_room(void **state G_GNUC_UNUSED)
{
    ember_trace *first = trace_number(10), *second = trace_number(11), *third = trace_number(12);
    size_t size;

    save("cache", first, CACHE_MAX_BYTES);
    read_file(only_file(), &size);
    save("cache", second, 2 * size);
    shell_ok("touch -d yesterday cache/* cache/keep.txt");
    assert_true(is_cached(first));
    save("cache", third, 2 * size);
    assert_true(is_cached(first) && is_cached(third));
    assert_false(is_cached(second));
    save("cache", second, size - 1);
    assert_false(is_cached(second));
    shell_ok("test -e cache/keep.txt");
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        g_autoptr(ember_trace) trace = ember_trace_open(argv[1], &(ember_error){0});
        return puts(is_cached(trace) ? "cached" : "not cached") < 0;
    }
    const struct CMUnitTest tests[] = {
        SCENARIO(another_traces_index_is_refused),
        SCENARIO(another_builds_index_is_refused),
        SCENARIO(a_damaged_index_is_refused),
        SCENARIO(a_folder_that_cannot_be_made_is_no_error),
        SCENARIO(the_least_used_index_makes_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
