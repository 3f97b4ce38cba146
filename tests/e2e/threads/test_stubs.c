/* Which process images are only a shell's step from fork to exec. */
#include "model/metadata.h"
#include "support.h"

static void only_an_idle_image_that_execs_is_a_stub(void **state)
{
    (void)state;
    ember_trace *trace = trace_from_text("0 1/1 cpu_totals cpu_ns=50000\n"
                                         "9 1/1 process_end status=-1 exec=true\n"
                                         "0 2/1 cpu_totals cpu_ns=50000\n"
                                         "9 2/1 process_end status=0\n"
                                         "0 3/1 cpu_totals cpu_ns=50000\n"
                                         "5000000 3/1 cpu_totals cpu_ns=5000000\n"
                                         "5000000 3/1 process_end status=-1 exec=true\n"
                                         "0 4/1 cpu_totals cpu_ns=50000\n"
                                         "5 4/1 mark text=\"seen\"\n"
                                         "9 4/1 process_end status=-1 exec=true\n"
                                         "9 5/1 process_end status=-1 exec=true\n");
    struct trace_metadata *metadata = metadata_create(trace, NULL, NULL);
    assert_true(metadata->processes[0].is_stub);
    assert_int_equal(metadata->stub_count, 1);
    metadata_destroy(metadata);
}

int main(void)
{
    const struct CMUnitTest tests[] = {SCENARIO(only_an_idle_image_that_execs_is_a_stub)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
