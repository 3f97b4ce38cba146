/* Units and output files. */
#include "support.h"

#include "base/output.h"
#include "base/units.h"

static void quantities_keep_three_digits(void **state)
{
    (void)state;
    assert_string_equal(units_time(740).text, "740ns");
    assert_string_equal(units_time(12345).text, "12.3us");
    assert_string_equal(units_time(999499).text, "999us");
    assert_string_equal(units_time(999500).text, "1.00ms");
    assert_string_equal(units_time(7200e9).text, "7200s");
    assert_string_equal(units_bytes(1500000).text, "1.50 MB");
    assert_string_equal(units_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

static void times_are_read_exactly(void **state)
{
    (void)state;
    const struct {
        const char *text;
        int64_t ns;
    } good[] = {
        {"0", 0},       {"1.5s", 1500000000},   {" 200 MS ", 200000000},
        {".25µs", 250}, {"2min", 120000000000}, {"9223372036.854775807s", INT64_MAX},
    };
    int64_t ns = -1;
    for (size_t i = 0; i < G_N_ELEMENTS(good); i++) {
        assert_true(units_parse_time(good[i].text, &ns, NULL));
        assert_int_equal(ns, good[i].ns);
    }
    const char *const bad[] = {"", "5", "s", "-1s", "1,5s", "1e3ms", "9223372036.854775808s"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_false(units_parse_time(bad[i], &ns, NULL));
}

static bool is_old(const char *bytes, size_t size_bytes)
{
    return output_starts_with(bytes, size_bytes, "old");
}

static void write_output(const char *path, bool commit)
{
    struct output *output = output_create(path, &(struct output_rules){.recognizes = is_old}, NULL);
    assert_non_null(output);
    fputs("new", output_stream(output));
    fflush(output_stream(output));
    assert_true(!commit || output_commit(output, NULL));
    output_destroy(output);
}

static void an_output_appears_whole_or_not_at_all(void **state)
{
    (void)state;
    shell_ok("printf old > file; chmod 600 file; ln -s file link");
    write_output("link", false);
    write_output("other", false);
    assert_string_equal(shell_ok("cat file; ls -A"), "oldfile\nlink\n");
    write_output("link", true);
    assert_string_equal(shell_ok("cat file; stat -c %%a file; readlink link"), "new600\nfile\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_keep_three_digits),
        cmocka_unit_test(times_are_read_exactly),
        SCENARIO(an_output_appears_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
