/* What is no trace, what is past a limit, and wrong usage. */
#include "traces.h"

#include <zstd.h>

#include "format/block.h"
#include "format/crc32c.h"

static void assert_refused(const char *command, const char *cause)
{
    const struct outcome outcome = shell("%s", command);
    assert_contains(outcome.err, cause);
    assert_int_equal(count_lines(outcome.err), 1);
    assert_int_equal(outcome.status, 1);
    assert_string_equal(outcome.out, "");
}

static void what_is_no_trace_gets_one_line_that_names_it(void **state)
{
    (void)state;
    shell_ok("mkdir folder; : > empty; echo hello > words; zstd -q words -o packed");
    const char *const cases[][2] = {
        {"missing", "missing: No such file"},  {"folder", "folder: is a directory"},
        {"empty", "empty: the file is empty"}, {"words", "words: not a trace"},
        {"packed", "packed: is compressed"},   {"/dev/zero", "/dev/zero: is a device"},
    };
    const char *const commands[] = {"stats",   "dump",  "check",
                                    "explain", "graph", "export -o o.json"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        for (size_t j = 0; j < G_N_ELEMENTS(commands); j++)
            assert_refused(text_of("emberline %s %s", commands[j], cases[i][0]), cases[i][1]);
}

static void wrong_usage_has_status_2(void **state)
{
    (void)state;
    const char *const lines[] = {"",
                                 "stat",
                                 "stats",
                                 "stats --nonsense " EXAMPLE,
                                 "stats --cores 0 " EXAMPLE,
                                 "dump --only nothing " EXAMPLE};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        const struct outcome outcome = shell("emberline %s", lines[i]);
        assert_int_equal(outcome.status, 2);
        assert_string_not_equal(outcome.err, "");
    }
}

static void a_full_disk_fails_the_command(void **state)
{
    (void)state;
    assert_refused("emberline stats " EXAMPLE " > /dev/full", "No space left");
}

static void write_long(const char *start, size_t length)
{
    g_autofree char *text = g_strnfill(length, 'x');
    write_trace(text_of("0 1 %s%s\n1 1 process_end status=0\n", start, text));
}

static void texts_names_and_lines_have_limits(void **state)
{
    (void)state;
    write_long("mark text=", 65535);
    assert_count(shell_ok("emberline stats --json t.txt"), "events", 2);
    write_long("mark text=", 65536);
    assert_refused("emberline stats t.txt", "line 2: text is over the limit of 65535 bytes");
    write_long("span_begin name=", 4096);
    assert_count(shell_ok("emberline stats --json t.txt"), "events", 2);
    write_long("span_begin name=", 4097);
    assert_refused("emberline stats t.txt", "line 2: name is over the limit of 4096 bytes");
    write_long("idle_begin # ", 3 << 20);
    assert_refused("emberline stats t.txt", "line 2: is over the limit of 2 MiB");
}

static void nesting_has_a_limit(void **state)
{
    (void)state;
    shell_ok("(echo emberline-text 1; yes '0 1 wait_begin reason=io' | head -1048577) > t.txt");
    assert_refused("emberline stats t.txt", "nested deeper than the limit of 1048576");
}

/* The example, and then a chunk whose few bytes unpack to 1 GiB. Every checksum is right. */
static void write_bomb(uint32_t claimed_bytes)
{
    enum { PIECE_BYTES = 1 << 20, PIECES = 1024 };
    g_autofree uint8_t *zeros = g_malloc0(PIECE_BYTES);
    uint8_t frame[256];
    const size_t frame_bytes = ZSTD_compress(frame, sizeof frame, zeros, PIECE_BYTES, 1);
    g_autoptr(GByteArray) payload = g_byte_array_new();
    for (uint32_t i = 0; i < PIECES; i++)
        g_byte_array_append(payload, frame, (uint32_t)frame_bytes);
    const struct ember_header header = {
        .version = EMBER_FORMAT_VERSION,
        .kind = EMBER_BLOCK_CHUNK,
        .payload_bytes = payload->len,
        .body_bytes = claimed_bytes,
        .payload_crc = ember_crc32c(payload->data, payload->len),
        .thread = 1,
        .event_count = 1,
        .types = EMBER_BIT(MARK),
    };
    uint8_t bytes[EMBER_HEADER_BYTES];
    ember_header_encode(&header, bytes);
    g_byte_array_prepend(payload, bytes, sizeof bytes);
    assert_true(g_file_set_contents("block", (char *)payload->data, payload->len, NULL));
    shell_ok("cat " CONFORMANCE "/example.ember block > bomb.ember");
}

static void a_decompression_bomb_is_not_unpacked(void **state)
{
    (void)state;
    const uint32_t claims[] = {100, EMBER_MAX_BODY_BYTES};
    for (size_t i = 0; i < G_N_ELEMENTS(claims); i++) {
        write_bomb(claims[i]);
        const struct outcome check = shell("emberline check --json bomb.ember");
        assert_int_equal(check.status, 1);
        assert_count(check.out, "events", 18);
        assert_string_equal(json_text_at(check.out, "problems.0.kind"), "damaged");
    }
    write_bomb(1 << 30);
    assert_refused("emberline stats bomb.ember", "over the limit of 16 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(what_is_no_trace_gets_one_line_that_names_it),
        SCENARIO(wrong_usage_has_status_2),
        SCENARIO(a_full_disk_fails_the_command),
        SCENARIO(texts_names_and_lines_have_limits),
        SCENARIO(nesting_has_a_limit),
        SCENARIO(a_decompression_bomb_is_not_unpacked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
