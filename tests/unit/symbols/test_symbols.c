/* Names for addresses. A small program prints its own return addresses, each with its __LINE__. */
#include "support.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "symbols/demangle.h"
#include "symbols/haskell.h"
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
        g_autofree char *name = module_name_at(module, 0x10000 - 8 + at);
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

/* The frames of a call, as "inner*:3 < outer:7". An inlined function has a star. */
static const char *frames_of(const char *marker)
{
    struct code_address call = place_of(marker).frames[0];
    call.offset--;
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(ember_frame_info));
    symbols_name_frames(symbols, &call, frames);
    const char *text = "";
    for (guint i = 0; i < frames->len; i++) {
        const ember_frame_info *frame = &g_array_index(frames, ember_frame_info, i);
        g_autofree char *file = g_path_get_basename(frame->file);
        text = text_of("%s%s%s%s %s:%u", text, i > 0 ? " < " : "", frame->name,
                       frame->inlined ? "*" : "", file, frame->line);
    }
    return text;
}

/* The unit in question is the package's second, so its parts do not start at 0. */
static void a_package_gives_what_whole_debug_information_does(void **state)
{
    (void)state;
    require_program("llvm-dwp");
    write_file("first.c", "static inline int twice(int x) { return x ? x * 2 : 7; }\n"
                          "int first(int x) { return twice(x) + twice(x + 1); }\n");
    const char *const compilers[] = {"gcc -gdwarf-4", "gcc -gdwarf-5", "clang -gdwarf-4",
                                     "clang -gdwarf-5"};
    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        print_message("%s\n", compilers[i]);
        build(text_of("%s -O2", compilers[i]));
        const char *const expected = frames_of("inlined");
        assert_contains(expected, text_of("inlined* places.c:%u < ", place_of("inlined").line));
        printed = shell_ok("%s -O2 -gsplit-dwarf -c first.c $SOURCE/tests/unit/symbols/places.c && "
                           "gcc first.o places.o -o places && llvm-dwp first.dwo places.dwo -o "
                           "places.dwp && rm *.dwo && ./places",
                           compilers[i]);
        start_afresh();
        assert_string_equal(frames_of("inlined"), expected);
    }
    shell_ok("truncate -s 1000 places.dwp");
    start_afresh();
    assert_contains(frames_of("inlined"), text_of("places.c:%u", place_of("inlined").line));
}

static void a_debuginfod_server_is_asked_only_if_one_is_named(void **state)
{
    (void)state;
    /* The system may have it only for another architecture, as under an emulator. */
    if (dlopen("libdebuginfod.so.1", RTLD_LAZY) == NULL)
        skip_because("libdebuginfod is not installed");
    build("gcc -g -O2 -Wl,--build-id=0x0a0b0c0d0e0f1011");
    shell_ok("mkdir -p server/buildid/0a0b0c0d0e0f1011 && "
             "objcopy --only-keep-debug places server/buildid/0a0b0c0d0e0f1011/debuginfo && strip "
             "places");
    g_autofree char *folder = g_get_current_dir();
    g_setenv("DEBUGINFOD_CACHE_PATH", text_of("%s/cache", folder), true);
    assert_string_equal(site_of("plain").name, bare_name("plain"));
    shell_ok("test ! -e cache");

    g_setenv("DEBUGINFOD_URLS", text_of("file://%s/server", folder), true);
    start_afresh();
    const ember_site_info site = site_of("plain");
    g_unsetenv("DEBUGINFOD_URLS");
    assert_string_equal(site.name, "plain");
    assert_int_equal(site.line, place_of("plain").line);
}

/* Its pages are mapped, and are gone once it is cut short. */
static void a_program_that_is_written_over_is_read_no_more(void **state)
{
    (void)state;
    build("gcc -g -O2");
    struct code_address address = place_of("plain").frames[0];
    assert_named("plain", "plain");
    shell_ok(": > places");
    address.offset++;
    assert_contains(symbols_name_call(symbols, &address, 1).name, "places+0x");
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
        {"__shop_MOD_open.constprop.0", "open"},
        {"_RNvCs1234_4shop4open", "shop::open"},
        {"read@@GLIBC_2.2.5", "read"},
        {".omp_outlined.", ".omp_outlined."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = demangle_or_trim(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

static void ghcs_names_are_decoded(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"base_GHCziList_zdwlenAcc_info", "GHC.List.$wlenAcc"},
        {"Main_sizzezq_info", "Main.size'"},
        {"ghczmprim_GHCziTypes_ZC_con_info", "GHC.Types.:"},
        {"Main_z3bbU_info", "Main.λ"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *name = haskell_name(rows[i][0]);
        assert_string_equal(name, rows[i][1]);
    }
    assert_null(haskell_name("stg_IND_STATIC_info"));
    assert_null(haskell_name("evacuate"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ghcs_names_are_decoded),
        SCENARIO(calls_and_entries_have_function_file_and_line),
        SCENARIO(system_headers_are_passed_by),
        SCENARIO(without_lines_there_is_the_symbol_and_a_hint),
        SCENARIO(without_symbols_there_is_the_offset),
        SCENARIO(the_innermost_symbol_that_covers_an_address_names_it),
        SCENARIO(a_debug_file_is_used_only_if_it_matches),
        SCENARIO(a_package_gives_what_whole_debug_information_does),
        SCENARIO(a_debuginfod_server_is_asked_only_if_one_is_named),
        SCENARIO(a_program_that_is_written_over_is_read_no_more),
        SCENARIO(a_rebuilt_or_deleted_program_gives_no_wrong_name),
        SCENARIO(a_damaged_program_still_gets_a_name),
        cmocka_unit_test(symbols_become_what_the_programmer_wrote),
    };
    g_unsetenv("DEBUGINFOD_URLS");
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    symbols_destroy(symbols);
    return failed;
}
