/* Where a flame graph's boxes go, and what they say. */
#include "state/flame.h"
#include "analysis/profile/profile.h"
#include "support.h"

static struct trace_metadata *metadata;
static struct profile *profile;
static struct flame flame;

static void lay_out(const char *samples, uint32_t top, double least_width)
{
    ember_trace *trace = trace_from_text(text_of("0 1 mark text=start\n%s", samples));
    metadata = metadata_create(trace, NULL, NULL);
    profile =
        profile_create(metadata, &(struct profile_options){.range = range_whole(trace)}, NULL);
    flame_init(&flame, profile->graph, top, least_width);
}

static int finish(void **state)
{
    flame_finish(&flame);
    g_clear_pointer(&profile, profile_destroy);
    g_clear_pointer(&metadata, metadata_destroy);
    return scenario_end(state);
}

/* Each box as "ROW NAME LEFT-RIGHT", in hundredths of the width. */
static const char *boxes(void)
{
    const char *text = "";
    for (size_t i = 0; i < flame.boxes.count; i++) {
        const struct flame_box *box = &flame.boxes.items[i];
        text = text_of("%s%u %s %.0f-%.0f\n", text, box->row, flame_box_name(&flame, box),
                       100 * box->left, 100 * (box->left + box->width));
    }
    return text;
}

static const char solver[] =
    "500 1 sample duration_ns=500 frame=solve file=src/a.c line=3 frame=main\n"
    "600 1 sample duration_ns=100 frame=main\n"
    "700 1 sample duration_ns=100 frame=read system=true frame=load frame=main\n"
    "900 1 sample duration_ns=200 state=system frame=read system=true frame=load frame=main\n"
    "1000 1 sample duration_ns=100 frame=solve file=src/a.c line=3 unwind=broken\n";

static void callees_lie_under_their_caller_by_name(void **state G_GNUC_UNUSED)
{
    lay_out(solver, 0, 0.001);
    assert_string_equal(boxes(), "0 all 0-100\n"
                                 "1 (broken stack) 0-10\n1 main 10-100\n"
                                 "2 solve 0-10\n2 load 10-40\n2 solve 40-90\n"
                                 "3 read 10-40\n"
                                 "4 (kernel) 10-30\n");
    assert_int_equal(flame.row_count, 5);
    assert_int_equal(flame.boxes.items[1].kind, FLAME_MARK);
    assert_int_equal(flame.boxes.items[5].kind, FLAME_OWN);
    assert_int_equal(flame.boxes.items[6].kind, FLAME_SYSTEM);
    g_autofree char *tooltip = flame_box_describe(&flame, &flame.boxes.items[5]);
    assert_string_equal(tooltip, "solve (a.c): 500ns, 50.0%; self 500ns");
}

static void any_call_can_take_the_whole_width(void **state G_GNUC_UNUSED)
{
    lay_out(solver, 0, 0.001);
    const uint32_t load = flame.boxes.items[4].node;
    flame_finish(&flame);
    flame_init(&flame, profile->graph, load, 0.001);
    assert_string_equal(boxes(), "0 load 0-100\n1 read 0-100\n2 (kernel) 0-67\n");
}

static void small_callees_do_not_pass_for_the_callers_own_time(void **state G_GNUC_UNUSED)
{
    const char *samples = "600 1 sample duration_ns=600 frame=work frame=main\n";
    for (int i = 1; i <= 40; i++)
        samples = text_of("%s%d 1 sample duration_ns=10 frame=leaf frame=f%d frame=main\n", samples,
                          600 + 10 * i, i);
    lay_out(samples, 0, 0.02);
    assert_string_equal(boxes(),
                        "0 all 0-100\n1 main 0-100\n2 work 0-60\n2 (smaller calls) 60-100\n");
}

static void no_samples_give_no_boxes(void **state G_GNUC_UNUSED)
{
    lay_out("", 0, 0.001);
    assert_int_equal(flame.boxes.count + flame.row_count, 0);
}

#define FLAME_TEST(test) cmocka_unit_test_setup_teardown(test, scenario_begin, finish)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLAME_TEST(callees_lie_under_their_caller_by_name),
        FLAME_TEST(any_call_can_take_the_whole_width),
        FLAME_TEST(small_callees_do_not_pass_for_the_callers_own_time),
        FLAME_TEST(no_samples_give_no_boxes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
