/* Names for addresses. A small program prints its own return addresses, each with its __LINE__. */
#include "support.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "symbols/demangle.h"
#include "symbols/module.h"
#include "symbols/symbols.h"

struct place {
    uint32_t line;
    struct code_address frames[2];
};

static const char *printed;
static struct symbols *symbols;

/* Forgets the modules that were read so far. */
static void start_afresh(void)
{
    symbols_destroy(symbols);
    symbols = symbols_create();
}

static void build(const char *compiler)
{
    printed = shell_ok("%s $SOURCE/tests/unit/symbols/places.c -o places && ./places", compiler);
    start_afresh();
}

static struct place place_of(const char *marker)
{
    g_autofree char *path = g_canonicalize_filename("places", NULL);
    const char *module = text_of("%s", path);
    struct place place = {.frames = {{.module = module}, {.module = module}}};
    const char *row = strstr(printed, marker);
    assert_non_null(row);
    assert_int_equal(sscanf(row, "%*s %" SCNu32 " %" SCNx64 " %" SCNx64, &place.line,
                            &place.frames[0].offset, &place.frames[1].offset),
                     3);
    return place;
}

static ember_site_info site_of(const char *marker)
{
    return symbols_name_call(symbols, place_of(marker).frames, 2);
}

static void assert_named(const char *marker, const char *function)
{
    const ember_site_info site = site_of(marker);
    assert_string_equal(site.name, function);
    assert_true(site.file[0] == '/' && g_str_has_suffix(site.file, "/symbols/places.c"));
    assert_int_equal(site.line, place_of(marker).line);
}

static void calls_and_entries_have_function_file_and_line(void **state)
{
    (void)state;
    const char *const compilers[] = {
        "gcc -g -O0",
        "gcc -g -O2",
        "gcc -gdwarf-4 -O2 -fno-pie -no-pie",
        "gcc -g -O2 -gz",
        "clang -g -O0",
        "clang -g -O2",
        "gcc -g -O2 -flto",
        "gcc -g -O2 -gsplit-dwarf",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        print_message("%s\n", compilers[i]);
        build(compilers[i]);
        assert_named("plain", "plain");
        assert_named("inlined", "inlined");
        const ember_site_info entry = symbols_name_entry(symbols, place_of("entry").frames);
        assert_string_equal(entry.name, "plain");
        assert_int_equal(entry.line, place_of("entry").line);
        assert_null(symbols_take_note(symbols));
    }
}

static void system_headers_are_passed_by(void **state)
{
    (void)state;
    const char *const compilers[] = {"g++ -O0", "g++ -O2", "clang++ -O0", "clang++ -O2"};
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        build(text_of("%s -g -x c++", compilers[i]));
        assert_named("header", "main");
        assert_named("method", "shop::Till<int>::count");
    }
}

static void without_lines_there_is_the_symbol_and_a_hint(void **state)
{
    (void)state;
    build("g++ -O2 -x c++");
    assert_string_equal(site_of("method").name, "shop::Till<int>::count");
    assert_string_equal(site_of("method").file, "");
    assert_string_equal(symbols_take_note(symbols),
                        "No source lines for places: build with -g, and do not strip.");
    assert_null(symbols_take_note(symbols));
}

static const char *bare_name(const char *marker)
{
    return text_of("places+0x%" PRIx64, place_of(marker).frames[0].offset);
}

static void without_symbols_there_is_the_offset(void **state)
{
    (void)state;
    build("gcc -O2 -s");
    assert_string_equal(site_of("plain").name, bare_name("plain"));
    assert_contains(symbols_take_note(symbols), "-g");
}

static void the_innermost_symbol_that_covers_an_address_names_it(void **state)
{
    (void)state;
    write_file("nested.s", ".text\n"
                           "local_alias: weak_alias: outer: .skip 16\n"
                           "inner: .skip 8\n"
                           "label: .skip 40\n"
                           "local_last: weak_last: .skip 8\n"
                           ".globl outer; .weak weak_alias; .weak weak_last\n"
                           ".size local_alias, 48; .size weak_alias, 48; .size outer, 48\n"
                           ".size inner, 8; .size local_last, 8; .size weak_last, 8\n");
    shell_ok("gcc -shared -nostdlib -Wl,-Ttext=0x10000 nested.s -o nested.so");
    struct module *module = module_open(&(struct code_address){.module = "nested.so"}, false);
    const char *const by_eights[] = {"",      "outer", "outer", "inner",     "outer", "outer",
                                     "outer", "",      "",      "weak_last", ""};
    for (uint64_t at = 0; at < 8 * G_N_ELEMENTS(by_eights); at++) {
        const char *name = module_symbol(module, 0x10000 - 8 + at);
        assert_string_equal(name != NULL ? name : "", by_eights[at / 8]);
    }
    module_close(module);
}

static void a_debug_file_is_used_only_if_it_matches(void **state)
{
    (void)state;
    build("gcc -g -O2 -Wl,--build-id");
    shell_ok("objcopy --only-keep-debug places places.debug && strip places && "
             "objcopy --add-gnu-debuglink=places.debug places");
    assert_named("plain", "plain");

    shell_ok("gcc -g -O0 -Wl,--build-id $SOURCE/tests/unit/symbols/places.c -o places.debug");
    start_afresh();
    assert_string_equal(site_of("plain").name, bare_name("plain"));
}

static void a_rebuilt_or_deleted_program_gives_no_wrong_name(void **state)
{
    (void)state;
    build("gcc -g -O2 -Wl,--build-id=0x01020304");
    struct code_address address = place_of("plain").frames[0];
    address.build_id = (const uint8_t *)"\1\2\3\4";
    address.build_id_bytes = 4;
    assert_string_equal(symbols_name_call(symbols, &address, 1).name, "plain");
    address.build_id = (const uint8_t *)"\1\2\3\5";
    assert_string_equal(symbols_name_call(symbols, &address, 1).name, bare_name("plain"));
    assert_contains(symbols_take_note(symbols), "rebuilt");

    shell_ok("rm places");
    start_afresh();
    assert_string_equal(site_of("plain").name, bare_name("plain"));
    assert_string_equal(symbols_name_call(symbols, &(struct code_address){.offset = 1}, 1).name,
                        "(generated code)");
}

static void a_damaged_program_still_gets_a_name(void **state)
{
    (void)state;
    build("gcc -g -O2");
    size_t size = 0;
    const char *whole = read_file("places", &size);
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < 100; round++) {
        g_autofree char *copy = g_memdup2(whole, size);
        for (int flip = 0; flip < 40; flip++)
            copy[g_rand_int_range(random, 0, (gint32)size)] = (char)g_rand_int(random);
        const size_t kept = round % 10 == 0 ? size * (size_t)round / 100 : size;
        assert_true(g_file_set_contents_full("places", copy, (gssize)kept, 0, 0600, NULL));
        start_afresh();
        const ember_site_info site = site_of("inlined");
        assert_true(site.name[0] != '\0' && site.file != NULL);
    }
}

static void symbols_become_what_the_programmer_wrote(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"_ZN4shop4Till4openEv", "shop::Till::open"},
        {"_ZN4shop4Till4openEv.cold", "shop::Till::open"},
        {"_ZN4shop4open17h0123456789abcdefE", "shop::open"},
        {"solve._omp_fn.0", "solve"},
        {"read@@GLIBC_2.2.5", "read"},
        {".omp_outlined.", ".omp_outlined."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = demangle_or_trim(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(calls_and_entries_have_function_file_and_line),
        SCENARIO(system_headers_are_passed_by),
        SCENARIO(without_lines_there_is_the_symbol_and_a_hint),
        SCENARIO(without_symbols_there_is_the_offset),
        SCENARIO(the_innermost_symbol_that_covers_an_address_names_it),
        SCENARIO(a_debug_file_is_used_only_if_it_matches),
        SCENARIO(a_rebuilt_or_deleted_program_gives_no_wrong_name),
        SCENARIO(a_damaged_program_still_gets_a_name),
        cmocka_unit_test(symbols_become_what_the_programmer_wrote),
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    symbols_destroy(symbols);
    return failed;
}
