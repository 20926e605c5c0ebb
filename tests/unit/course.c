/* The course of a soak, and what is made of it. */
#include "tests/unit/model.h"

#include <math.h>

enum { SAMPLES = 40 };

typedef double Level(double share_of_time);

static GRand *dice;

/* Load only ever takes away, and now and then nearly all. */
static Series *draw_series(Level *level)
{
    Series *series = series_new(intern("1 MiB"));
    for (int i = 1; i <= SAMPLES; i++) {
        double drag = i == 17 ? 0.01 : g_rand_double_range(dice, 0.8, 1);
        APPEND(series->readings, Reading, (float)i,
               (float)(1000 * drag * level((double)i / SAMPLES)));
    }
    return series;
}

static double steady(double time)
{
    return 1;
}

static double step_down(double time)
{
    return time < 0.6 ? 1 : 0.1;
}

static double slope(double time)
{
    return pow(0.1, time);
}

static double passing_load(double time)
{
    return time > 0.4 && time < 0.85 ? 0.1 : 1;
}

static double periodic(double time)
{
    return lround(time * SAMPLES) % 8 < 2 ? 0.2 : 1;
}

TEST(each_shape_is_told_from_the_others)
{
    const struct {
        Level *level;
        CourseShape shape;
    } cases[] = {{steady, COURSE_STEADY},
                 {passing_load, COURSE_STEADY},
                 {step_down, COURSE_STEP},
                 {slope, COURSE_SLOPE},
                 {periodic, COURSE_PERIODIC}};
    for (guint32 seed = 1; seed <= 200; seed++) {
        dice = g_rand_new_with_seed(seed);
        for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
            Series *series = draw_series(cases[i].level);
            Course course = course_of(series, 0.5);
            assert_int_equal(course.shape, cases[i].shape);
            assert_true(course.shape != COURSE_STEP || fabs(course.at - 0.6 * SAMPLES) <= 1);
            series_free(series);
        }
        g_rand_free(dice);
    }
}

static Step *soak(Step *step, Level *level, double queued_late)
{
    BcastResult *result = &step->results.bcast;
    dice = g_rand_new_with_seed(1);
    result->seconds = SAMPLES;
    result->rates = g_ptr_array_new_with_free_func((GDestroyNotify)series_free);
    g_ptr_array_add(result->rates, draw_series(level));
    result->samples = array_of(sizeof(SoakSample));
    for (int i = 1; i <= SAMPLES; i++)
        APPEND(result->samples, SoakSample, i, .queued = i > SAMPLES / 2 ? queued_late : 0);
    g_rand_free(dice);
    return step;
}

static void grant_soak(Run *run, Level *level)
{
    g_autoptr(Diagnosis) diagnosis = diagnose(run);
    assert_int_equal(diagnosis->experiments->len, 1);
    soak(add_experiment(run, items_begin(diagnosis->experiments)), level, 0);
}

static double slow(double time)
{
    return 0.1;
}

TEST(a_fall_is_a_finding_only_once_it_has_shown_again)
{
    const struct {
        Level *fresh;
        Level *again;
        const char *expected;
    } cases[] = {
        {slow, NULL, "slows-down n1"}, {steady, slope, "slows-down"}, {steady, steady, ""}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Run) run = run_on("n1");
        soak(add_step(run, PROBE_BCAST, "n1", 2), step_down, 0);
        assert_problems(run, "incomplete n1");
        grant_soak(run, cases[i].fresh);
        if (cases[i].again)
            grant_soak(run, cases[i].again);
        assert_problems(run, cases[i].expected);
    }
}

TEST(a_fall_that_came_with_load_is_no_finding)
{
    g_autoptr(Run) run = run_on("n1");
    soak(add_step(run, PROBE_BCAST, "n1", 2), step_down, 0.5);
    assert_problems(run, "");
}

static const char *problems_with_descriptors(int ranks, int (*count)(int sample))
{
    g_autoptr(Run) run = run_on("n1");
    Rank *rank = add_step(run, PROBE_BCAST, "n1", ranks)->ranks;
    rank->held[HELD_DESCRIPTORS] = array_of(sizeof(Reading));
    for (int i = 0; i < SAMPLES; i++)
        APPEND(rank->held[HELD_DESCRIPTORS], Reading, (float)i, (float)count(i));
    return problems_of(run);
}

static int one_more_each_time(int sample)
{
    return 20 + sample;
}

static int one_jump(int sample)
{
    return sample < 25 ? 20 : 90;
}

TEST(a_leak_is_steady_growth_that_connections_to_peers_do_not_explain)
{
    assert_string_equal(problems_with_descriptors(2, one_more_each_time), "resource-leak n1");
    assert_string_equal(problems_with_descriptors(64, one_more_each_time), "");
    assert_string_equal(problems_with_descriptors(2, one_jump), "");
}

RUN_TESTS(CASE(each_shape_is_told_from_the_others),
          CASE(a_fall_is_a_finding_only_once_it_has_shown_again),
          CASE(a_fall_that_came_with_load_is_no_finding),
          CASE(a_leak_is_steady_growth_that_connections_to_peers_do_not_explain))
