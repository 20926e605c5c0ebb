#include "common/hostlist.h"
#include "launch/child.h"
#include "tests/unit/check.h"

static char *expanded(const char *text)
{
    g_autoptr(GPtrArray) hosts = hostlist_expand(text, NULL);
    assert_non_null(hosts);
    g_ptr_array_add(hosts, NULL);
    return g_strjoinv("\n", (char **)hosts->pdata);
}

TEST(expands_real_lists)
{
    const char *cases[][2] = {
        {"b04-[09-10]", "b04-09\nb04-10"},
        {"a1,b[02-03,6-7]", "a1\nb02\nb03\nb6\nb7"},
        {"foo003,foo0[10-11],foo-m11-16", "foo003\nfoo010\nfoo011\nfoo-m11-16"},
        {"r[1-2]c[1-2]", "r1c1\nr1c2\nr2c1\nr2c2"},
        {"node[01-02]-int", "node01-int\nnode02-int"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *names = expanded(cases[i][0]);
        assert_string_equal(names, cases[i][1]);
    }
}

TEST(refuses_bad_and_huge_lists)
{
    const char *cases[] = {"n[1-",
                           "n1]",
                           "n[]",
                           "n[3-1]",
                           "n[a]",
                           "n[1,]",
                           "n[1[2]]",
                           "n[1-999999999999]",
                           "a[1-999]b[1-999]c[1-999]"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(hostlist_expand(cases[i], &error));
        assert_contains(error->message, "bad host list");
    }
}

TEST(describes_hosts_sorted_and_short)
{
    g_autoptr(GPtrArray) hosts = hostlist_expand("n10,n9,n2,n9,n8", NULL);
    g_autofree char *text = hostlist_describe(hosts);
    assert_string_equal(text, "n[2,8-10]");
    for (int i = 20; i < 4000; i += 2) {
        g_autofree char *name = g_strdup_printf("n%d", i);
        hostlist_add(hosts, name);
    }
    g_autofree char *cut = hostlist_describe(hosts);
    assert_true(strlen(cut) < 80 && g_str_has_suffix(cut, " more"));
}

static GPtrArray *random_hosts(GRand *random)
{
    const char *prefixes[] = {"n", "rack1-n", "b04-", "gpu"};
    GPtrArray *hosts = g_ptr_array_new();
    for (int runs = g_rand_int_range(random, 1, 6); runs > 0; runs--) {
        const char *prefix = prefixes[g_rand_int_range(random, 0, G_N_ELEMENTS(prefixes))];
        int width = g_rand_int_range(random, 1, 4);
        int first = g_rand_int_range(random, 0, 120);
        for (int i = 0, count = g_rand_int_range(random, 1, 15); i < count; i++) {
            g_autofree char *name = g_strdup_printf("%s%0*d", prefix, width, first + i);
            hostlist_add(hosts, name);
        }
    }
    return hosts;
}

TEST(compressed_lists_expand_to_the_same_here_and_in_scontrol)
{
    g_autofree char *conf = NULL;
    g_close(g_file_open_tmp(NULL, &conf, NULL), NULL);
    g_file_set_contents(conf, "ClusterName=none\nSlurmctldHost=localhost\n", -1, NULL);
    g_setenv("SLURM_CONF", conf, TRUE);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 100; i++) {
        g_autoptr(GPtrArray) hosts = random_hosts(random);
        g_autofree char *text = hostlist_compress(hosts);
        g_autoptr(GPtrArray) again = hostlist_expand(text, NULL);
        assert_true(hostlist_equal(hosts, again));
        g_autofree char *ours = expanded(text);
        g_autofree char *theirs = child_ask(
            (const char *[]){"scontrol", "show", "hostnames", text, NULL}, NULL, 10, NULL, NULL);
        assert_non_null(theirs);
        assert_string_equal(ours, g_strstrip(theirs));
    }
    g_unlink(conf);
}

RUN_TESTS(CASE(expands_real_lists), CASE(refuses_bad_and_huge_lists),
          CASE(describes_hosts_sorted_and_short),
          CASE(compressed_lists_expand_to_the_same_here_and_in_scontrol))
