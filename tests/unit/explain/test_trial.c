/* The arithmetic behind `tune`, against figures worked out by hand. */
#include <math.h>

#include "analysis/scaling/trial.h"
#include "support.h"

static struct trial trial_with(char **settings, const double *speedups, uint32_t count)
{
    struct trial trial = {.settings = settings};
    for (uint32_t i = 0; i < count; i++)
        trial_add_pair(&trial, (i + 1) * speedups[i], i + 1);
    return trial;
}

/* The logarithms 0.4, 0.5 and 0.6 have a standard error of 0.1 / sqrt(3), and t is 9.925. */
static void the_margin_is_students(void **state)
{
    (void)state;
    const struct trial trial = trial_with(NULL, (double[]){exp(0.4), exp(0.5), exp(0.6)}, 3);
    assert_near(trial_speedup(&trial), 1.6487, 0.0001);
    assert_near(trial_elapsed_s(&trial), cbrt(6), 0.0001);
    assert_near(trial_margin(&trial), 1.6487 * (1 - exp(-0.57302)), 0.001);
    assert_false(trial_is_winner(&trial));
    assert_false(trial_is_loser(&trial));
}

static void only_a_sure_gain_of_two_percent_wins(void **state)
{
    (void)state;
    const struct trial sure = trial_with(NULL, (double[]){1.30, 1.31, 1.29}, 3);
    const struct trial tiny = trial_with(NULL, (double[]){1.010, 1.011, 1.009}, 3);
    const struct trial once = trial_with(NULL, (double[]){9}, 1);
    assert_true(trial_is_winner(&sure));
    assert_true(trial_is_loser(&tiny));
    assert_false(trial_is_winner(&once) || trial_is_loser(&once));
}

static void winners_are_combined_without_setting_a_variable_twice(void **state)
{
    (void)state;
    const double fast[] = {2, 2}, same[] = {1, 1};
    const struct trial trials[] = {
        trial_with((char *[]){"AB=1", NULL}, fast, 2),
        trial_with((char *[]){"C=1", "AB=2", NULL}, fast, 2),
        trial_with((char *[]){"D=1", NULL}, same, 2),
        trial_with((char *[]){"A=3", NULL}, fast, 2),
    };
    assert_null(trials_combine_winners(trials, 3));
    g_auto(GStrv) together = trials_combine_winners(trials, 4);
    g_autofree char *text = g_strjoinv(" ", together);
    assert_string_equal(text, "AB=1 A=3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_margin_is_students),
        cmocka_unit_test(only_a_sure_gain_of_two_percent_wins),
        cmocka_unit_test(winners_are_combined_without_setting_a_variable_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
