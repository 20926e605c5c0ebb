/* How failing cases become findings. */
#include "tests/unit/model.h"

static Variant *add_variant(Step *step, const char *name, const char *key, const char *cure)
{
    LibraryResult *result = &step->results.library;
    if (!result->variants)
        result->variants = g_ptr_array_new_with_free_func((GDestroyNotify)variant_free);
    Variant *variant = variant_new();
    variant->step = step;
    variant->name = variant->text = variant->what = variant->how = variant->section = intern(name);
    variant->key = intern(key);
    variant->cure = intern(cure);
    variant->symptom = CASE_WRONG;
    variant->tries = 2;
    g_ptr_array_add(result->variants, variant);
    return variant;
}

TEST(variants_are_one_fault_where_conditions_and_cure_agree)
{
    g_autoptr(Run) run = run_on("n1");
    Step *step = add_step(run, PROBE_COLLECTIVES, "n1", 2);
    assert_problems(run, "");
    add_variant(step, "reduce-sum", "sum", "A=1");
    add_variant(step, "scan-sum", "sum", "A=1");
    assert_problems(run, "library-fault");
    add_variant(step, "exscan-sum", "sum", "");
    assert_problems(run, "library-fault; library-fault");
}

TEST(a_hang_counts_only_if_it_came_again_alone)
{
    g_autoptr(Run) run = run_on("n1");
    Variant *variant = add_variant(add_step(run, PROBE_RMA, "n1", 2), "put-hang", "put", "");
    variant->symptom = CASE_HANG;
    assert_problems(run, "");
    g_ptr_array_add(variant->failed_on, (gpointer)intern("n1"));
    assert_problems(run, "library-fault");
}

TEST(what_fails_only_beside_another_fault_is_none_unless_it_is_a_race)
{
    g_autoptr(Run) run = run_on("n1");
    Step *step = add_step(run, PROBE_COLLECTIVES, "n1", 2);
    Variant *later = add_variant(step, "gather", "gather", "");
    g_ptr_array_add(later->passed_on, (gpointer)intern("n1"));
    assert_problems(run, "library-fault");
    g_ptr_array_add(add_variant(step, "bcast", "bcast", "")->failed_on, (gpointer)intern("n1"));
    assert_problems(run, "library-fault");
    later->tries = 10;
    assert_problems(run, "library-fault; library-fault");
}

TEST(a_node_is_named_only_where_the_trials_single_it_out)
{
    g_autoptr(Run) run = run_on("n[1-4]");
    Variant *variant = add_variant(add_step(run, PROBE_IO, "n[1-4]", 2), "read", "read", "");
    g_ptr_array_add(variant->failed_on, (gpointer)intern("n[1-2]"));
    assert_problems(run, "library-fault");
    g_ptr_array_add(variant->passed_on, (gpointer)intern("n[3-4]"));
    assert_problems(run, "corruption");
    g_ptr_array_add(variant->passed_on, (gpointer)intern("n[1,4]"));
    assert_problems(run, "corruption n2");
}

TEST(a_thread_rate_is_noted_only_where_it_collapses)
{
    g_autoptr(Run) run = run_on("n1");
    Step *step = add_step(run, PROBE_THREADS, "n1", 2);
    step->results.threads = (ThreadsResult){.measured = true, .parallel = true, .rate_ratio = 0.4};
    assert_notes(run, "");
    step->results.threads.rate_ratio = 0.02;
    assert_notes(run, "thread-rate");
}

RUN_TESTS(CASE(variants_are_one_fault_where_conditions_and_cure_agree),
          CASE(a_hang_counts_only_if_it_came_again_alone),
          CASE(what_fails_only_beside_another_fault_is_none_unless_it_is_a_race),
          CASE(a_node_is_named_only_where_the_trials_single_it_out),
          CASE(a_thread_rate_is_noted_only_where_it_collapses))
