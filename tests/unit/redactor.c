#include "report/bundle/redactor.h"
#include "tests/unit/check.h"

TEST(names_and_addresses_go_and_other_text_stays)
{
    const char *cases[][2] = {
        {"cn-a3 and CN-A3, not cn-a3x", "host1 and host1, not cn-a3x"},
        {"cn-a[3-4],v-cn-a3 cn-a3ib0", "host[1-2],v-host1 host1ib0"},
        {"cn-a9 is like them", "host3 is like them"},
        {"cn-a3.hpc.example.edu node-cn-a3.jsonl", "host1.domain1 node-host1.jsonl"},
        {"--partition=debug --enable-debug debugger",
         "--partition=partition1 --enable-debug debugger"},
        {"/u/alice/x /u/alice2 alice@login", "/home/user1/x /u/alice2 user1@login"},
        {"10.1.2.3:80 10.1.2.3 127.0.0.1 ucx/1.13.1.2 4.1.4",
         "198.18.0.1:80 198.18.0.1 127.0.0.1 ucx/1.13.1.2 4.1.4"},
        {"fd00:1::5 2001:638:5::/64 at 21:12:15", "2001:db8::0:1 2001:db8::0:2/64 at 21:12:15"},
        {"36:f5:3d:8c:8d:cc enx36f53d8c8dcc", "00:00:5e:00:00:01 00:00:5e:00:00:02"},
    };
    g_autoptr(Redactor) redactor = redactor_new();
    redactor_add(redactor, "host", "cn-a3");
    redactor_add(redactor, "host", "cn-a4");
    redactor_add(redactor, "partition", "debug");
    redactor_add(redactor, "user", "alice");
    redactor_add_home(redactor, "/u/alice");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *result = redactor_text(redactor, cases[i][0], -1);
        assert_string_equal(result, cases[i][1]);
    }
}

RUN_TESTS(CASE(names_and_addresses_go_and_other_text_stays))
