#include "launch/outline.h"
#include "launch/secrets.h"
#include "report/bundle/block.h"
#include "tests/unit/check.h"

TEST(a_script_loses_its_secrets_and_keeps_the_rest)
{
    const char *cases[][2] = {
        {"export MY_TOKEN=abc; srun a", "export MY_TOKEN=***; srun a"},
        {"db_password='a b'\"c \\\" d\"e x", "db_password=*** x"},
        {"KEY=\"one\ntwo\"\nsrun", "KEY=***\nsrun"},
        {"#SBATCH --export=ALL,API_KEY=abc", "#SBATCH --export=ALL,API_KEY=***"},
        {"app --password abc --auth --n 3", "app --password *** --auth --n 3"},
        {"setenv SECRET abc", "setenv SECRET ***"},
        {"curl -H 'Authorization: Bearer abc' https://me:abc@x/y",
         "curl -H 'Authorization: Bearer ***' https://***@x/y"},
        {"login from-the-shell", "login ***"},
        {"cd $PWD; N=4 srun --mpi=pmix ./a", "cd $PWD; N=4 srun --mpi=pmix ./a"},
    };
    g_setenv("SITE_TOKEN", "from-the-shell", TRUE);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *result = secrets_hide_in_text(cases[i][0]);
        assert_string_equal(result, cases[i][1]);
    }
}

TEST(an_outline_keeps_options_modules_and_launches)
{
    const char *cases[][2] = {
        {"#SBATCH -N 2 -pgpu --account=x --comment 'a b' # why\r",
         "#SBATCH -N 2 -pgpu --account=x\n"},
        {"module load gcc/12 openmpi && tool login X", "module load gcc/12 openmpi\n"},
        {"time A=b srun --mpi=pmix \\\n  -n 4 ./app -v", "srun --mpi=pmix -n 4 ./app ...\n"},
        {"mpirun -np 2 --mca btl tcp -x A=b --map-by core app",
         "mpirun -np 2 --mca btl tcp -x A --map-by core app\n"},
        {"srun --novel value app", "srun ...\n"},
        {"echo srun app; curl -u me:abc", ""},
    };
    g_autofree char *heading = outline_script("");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *outline = outline_script(cases[i][0]);
        g_autofree char *again = outline_script(outline);
        assert_string_equal(outline + strlen(heading), cases[i][1]);
        assert_string_equal(again, outline);
    }
}

TEST(no_outline_holds_a_secret)
{
    const char *const joints[] = {"\n", "\r\n", "; ", " && ", " | ", "\n  "};
    const char *const parts[] = {
        "curl -u me:%s x",
        "mysql -p%s",
        "tool login %s",
        "export A=%s",
        "B=%s srun app",
        "srun app %s",
        "srun --export=ALL,C=%s app",
        "srun --export D=%s app",
        "mpirun -x E=%s app",
        "mpiexec -genv F %s app",
        "mpirun --novel %s app",
        "mpirun --novel=%s app",
        "srun env G=%s app",
        "mpirun --mca my_token %s app",
        "\n#SBATCH --comment=%s\n",
        "\n#SBATCH -N 2 # %s\n",
        "\n#SBATCH --export ALL,H=%s\n",
        "module load a # %s\n",
        "srun sh -c 'app; tool %s'",
        "echo %s | srun app",
        "srun app <<< %s",
        "cat <<END\n%s\nEND\n",
        "module load $(tool %s)",
    };
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (int round = 0; round < 300; round++) {
        g_autoptr(GString) script = g_string_new("#!/bin/bash\n");
        for (int i = 0; i < 6; i++) {
            g_autofree char *secret = g_strdup_printf("zq%x", g_rand_int(chance));
            g_string_append_printf(script, parts[g_rand_int_range(chance, 0, G_N_ELEMENTS(parts))],
                                   secret);
            g_string_append(script, joints[g_rand_int_range(chance, 0, G_N_ELEMENTS(joints))]);
        }
        g_autofree char *outline = outline_script(script->str);
        if (strstr(outline, "zq"))
            fail_msg("%s\ngave\n%s", script->str, outline);
    }
}

TEST(a_command_stands_whole_on_its_own_line)
{
    g_autofree char *path = g_strnfill(100, 'x');
    g_autofree char *command = g_strdup_printf("mpidiag submit --out %s -- -w 'n[1-2]'", path);
    g_autofree char *advice = g_strdup_printf("Rank 0 -> 2\nfailed. Try: %s", command);
    g_autofree char *wanted = g_strdup_printf("    Rank 0 -> 2 failed. Try:\n      %s\n", command);
    g_autoptr(GString) out = g_string_new(NULL);
    block_paragraph(out, advice);
    assert_string_equal(out->str, wanted);
}

TEST(a_subject_keeps_host_lists_and_loses_markup)
{
    const char *plain = "dead-link on n[1-2] mlx5_0:1 (ranks 0-3) with Open MPI v4.1.4";
    assert_string_equal(harmless_text(plain), plain);
    assert_string_equal(harmless_text("<b>[a](http://x) _c_ `d` @e\n#1"),
                        "?b?[a]?http:?/x) ?c? ?d? ?e??1");
}

RUN_TESTS(CASE(a_script_loses_its_secrets_and_keeps_the_rest),
          CASE(an_outline_keeps_options_modules_and_launches), CASE(no_outline_holds_a_secret),
          CASE(a_command_stands_whole_on_its_own_line),
          CASE(a_subject_keeps_host_lists_and_loses_markup))
