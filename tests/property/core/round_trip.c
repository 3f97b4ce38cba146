/* Text to binary to text is the identity, for every event of the table and any values. */
#include <inttypes.h>

#include "writing.h"

static uint64_t any_number(GRand *random)
{
    const uint64_t bits = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    return below(random, 20) == 0 ? UINT64_MAX : bits >> below(random, 64);
}

static const char *any_text(GRand *random)
{
    static const char *const pieces[] = {"a",    " ",     "\\\"",    "\\\\",    "\\n",     "\\t",
                                         "日本", "😀",     "\\u001b", "\\u009b", "\\udcff", "#",
                                         "=",    "<b>,'", "\\u007f", "\\u202e"};
    const char *text = "";
    for (uint32_t left = 1 + below(random, 4); left > 0; left--)
        text = text_of("%s%s", text, pieces[below(random, G_N_ELEMENTS(pieces))]);
    return text;
}

static void add_stack(GString *text, GRand *random)
{
    static const char *const endings[] = {"", " unwind=broken", " unwind=cut"};
    for (uint32_t left = below(random, 4); left > 0; left--) {
        g_string_append_printf(text, " frame=\"%s\"", below(random, 9) ? any_text(random) : "");
        if (below(random, 2) == 0)
            g_string_append_printf(text, " file=\"%s\" line=%u module=\"m%u\"", any_text(random),
                                   (uint32_t)any_number(random) | 1, below(random, 3));
        g_string_append(text, below(random, 3) == 0 ? " inlined=true" : "");
        g_string_append(text, below(random, 3) == 0 ? " system=true" : "");
    }
    g_string_append(text, endings[below(random, G_N_ELEMENTS(endings))]);
}

static void add_field(GString *text, const ember_field_spec *field, GRand *random)
{
    const uint64_t drawn = any_number(random), number = MAX(drawn, 1);
    const uint64_t small = 1 + number % 20;
    if (field->kind == EMBER_KIND_STACK || (field->optional && below(random, 2) == 0))
        return;
    if (field->kind == EMBER_KIND_SITE) {
        g_string_append_printf(text, " name=\"%s\"", any_text(random));
        if (below(random, 2) == 0)
            g_string_append_printf(text, " file=\"%s\" line=%u", any_text(random),
                                   (uint32_t)number | 1);
    } else if (field->kind == EMBER_KIND_TEXT) {
        g_string_append_printf(text, " %s=\"%s\"", field->name, any_text(random));
    } else if (field->kind == EMBER_KIND_CONSTANT) {
        const char *name = ember_constant_name(field->set, small);
        g_string_append_printf(text, " %s=%s", field->name,
                               name != NULL ? name : text_of("%" PRIu64, small));
    } else if (field->kind == EMBER_KIND_SIGNED) {
        g_string_append_printf(text, " %s=%" PRId64, field->name, (int64_t)(number * 3 | 1));
    } else {
        g_string_append_printf(
            text, " %s=%" PRIu64, field->name,
            below(random, 2) == 0 ? small : number - (field->kind == EMBER_KIND_ORDINAL));
    }
}

static void check_identity(uint32_t seed, uint32_t event_count, uint32_t longest_step_bits)
{
    static const char *const threads[] = {"0/7", "1/0", "1/1", "1/-", "4000000000/4000000000"};
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GString) text = g_string_new("emberline-text 1\n");
    int64_t time_ns = 0;
    for (uint32_t i = 0; i < event_count; i++) {
        const ember_event_spec *spec = ember_event_describe(1 + below(random, EMBER_EV_LIMIT - 1));
        if (spec == NULL)
            continue;
        time_ns += 1 + (int64_t)(any_number(random) >> (64 - longest_step_bits));
        g_string_append_printf(text, "%" PRId64 " %s %s", time_ns,
                               threads[below(random, G_N_ELEMENTS(threads))], spec->name);
        for (uint32_t k = 0; k < spec->field_count; k++)
            add_field(text, &spec->fields[k], random);
        for (uint32_t k = 0; k < spec->field_count; k++)
            if (spec->fields[k].kind == EMBER_KIND_STACK)
                add_stack(text, random);
        g_string_append_c(text, '\n');
    }
    g_string_append_printf(text, "%" PRId64 " 1/1 process_end status=0\n", INT64_MAX);
    write_file("t.txt", text->str);
    shell_ok("emberline dump t.txt | diff t.txt -");
    shell_ok("emberline export t.txt -o t.ember && emberline dump t.ember | diff t.txt -");
}

static void text_survives_the_binary_form(void **state)
{
    (void)state;
    for (uint32_t seed = 1; seed <= 5; seed++)
        check_identity(seed, 2000, 10 * seed);
}

/* Enough events for several full chunks a thread, which the builder encodes as they fill. */
static void long_threads_survive_it_too(void **state)
{
    (void)state;
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(GString) text = g_string_new("emberline-text 1\n");
    static const char *const events[] = {"task_run", "task_claim", "task_done", "task_join"};
    for (uint32_t i = 0; i < 120000; i++)
        g_string_append_printf(text, "%u %u %s task=%u\n", i * 3 + below(random, 3),
                               below(random, 2), events[below(random, 4)], below(random, 6));
    write_file("t.txt", text->str);
    shell_ok("emberline dump t.txt | cmp t.txt -");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(text_survives_the_binary_form),
        SCENARIO(long_threads_survive_it_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
