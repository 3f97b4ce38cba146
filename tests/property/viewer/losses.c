/* Integrals and lost cores, against sums over each nanosecond. */
#include "support.h"
#include "timeline/lost_cores.h"

enum { LENGTH_NS = 5000 };

static void an_integral_gives_each_column_its_mean(void **state G_GNUC_UNUSED)
{
    for (uint32_t seed = 0; seed < 50; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree double *each = g_new0(double, LENGTH_NS);
        const uint32_t count = (uint32_t)g_rand_int_range(random, 1, 300);
        g_autofree float *rates = g_new0(float, count);
        struct integral integral = {0};
        struct columns columns = {0};

        for (uint32_t i = 0; i < seed * 4; i++) {
            const int32_t from_ns = g_rand_int_range(random, 0, LENGTH_NS - 1);
            const int32_t to_ns =
                g_rand_int_range(random, from_ns + 1, MIN(from_ns + 400, LENGTH_NS));
            const double rate = g_rand_double_range(random, 0.1, 4);

            integral_add(&integral, (struct interval){from_ns, to_ns}, rate * (to_ns - from_ns));
            for (int32_t ns = from_ns; ns < to_ns; ns++)
                each[ns] += rate;
        }
        integral_seal(&integral);
        columns_reset(&columns, 0, g_rand_int_range(random, 0, 1000), 3000, count);
        integral_read(&integral, &columns, rates, 1);
        for (uint32_t i = 0; i < count; i++) {
            double sum = 0;
            for (int64_t ns = columns.at[i].from_ns; ns < columns.at[i].to_ns; ns++)
                sum += each[ns];
            assert_near(rates[i], sum / (double)(columns.at[i].to_ns - columns.at[i].from_ns),
                        1e-4);
        }
        columns_finish(&columns);
        integral_finish(&integral);
    }
}

static void add_group(struct lost_cores *lost, enum cause cause, uint32_t finding,
                      struct loss_entry entry)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof entry);

    g_array_append_val(entries, entry);
    lost_cores_add_group(lost, &(struct loss_group){cause, finding, entry.lost_ns, entries, NULL});
}

/* In the first half of a second, one core in two is lost in a million tiny intervals. A quarter of
 * that turns out to be paging. */
static void very_many_losses_keep_their_sums_and_their_place(void **state G_GNUC_UNUSED)
{
    struct lost_cores lost;
    struct columns halves = {0};
    float cores[2][2] = {0};

    lost_cores_init(&lost);
    for (int64_t ns = 0; ns < 500000000; ns += 500)
        lost_cores_add_interval(&lost, &(struct cause_interval){.when = {ns, ns + 250},
                                                                .cause = CAUSE_SERIAL,
                                                                .lost_ns = 250});
    add_group(&lost, CAUSE_SERIAL, 0, (struct loss_entry){0, 187.5e6});
    add_group(&lost, CAUSE_PAGING, 1, (struct loss_entry){1, 62.5e6});
    lost_cores_seal(&lost);

    assert_int_equal(lost.layers.count, 2);
    assert_in_range(lost.grain_ns, 1, 10000);
    columns_reset(&halves, 0, 0, 1e9, 2);
    for (size_t i = 0; i < 2; i++)
        integral_read(&lost.layers.items[i].cores, &halves, cores[i], 1);
    assert_near(cores[0][0], 0.375, 1e-5);
    assert_near(cores[1][0], 0.125, 1e-5);
    assert_near(cores[0][1] + cores[1][1], 0, 0);
    columns_finish(&halves);
    lost_cores_finish(&lost);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_integral_gives_each_column_its_mean),
        cmocka_unit_test(very_many_losses_keep_their_sums_and_their_place),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
