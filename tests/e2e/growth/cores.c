/* Commands on traces that are large enough for them to use several threads. */
#include <sched.h>

#include "support.h"

static void write_shape(const char *shape, uint32_t size)
{
    shell_ok("python3 -B $SOURCE/tests/e2e/growth/shapes.py %s %u | emberline export - -o %s.ember",
             shape, size, shape);
}

/* Sites get their numbers as chunks are decoded, in an order that differs from run to run. */
static void the_answer_is_the_same_on_any_number_of_cores(void **state)
{
    (void)state;
    cpu_set_t cpus;
    assert_int_equal(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    if (CPU_COUNT(&cpus) < 2)
        skip_because("this machine has only one CPU");
    const struct {
        const char *name;
        uint32_t size;
    } shapes[] = {{"sites", 36000}, {"loops", 40000}, {"server", 7000}, {"processes", 4000}};
    const char *const commands[] = {"stats", "explain", "profile --cause serial"};
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++) {
        write_shape(shapes[i].name, shapes[i].size);
        for (size_t k = 0; k < G_N_ELEMENTS(commands); k++) {
            const char *command =
                text_of("emberline %s --json %s.ember", commands[k], shapes[i].name);
            shell_ok("%s > all && taskset -c %d %s > one && cmp one all", command, sched_getcpu(),
                     command);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENARIO(the_answer_is_the_same_on_any_number_of_cores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
