#include "campaign/private_names.h"

#include "common/hostlist.h"
#include "common/rundir.h"
#include "common/words.h"

static void add_listed(Redactor *redactor, const char *kind, const char *list)
{
    g_autoptr(GPtrArray) names = hostlist_expand(list, NULL);
    if (!names)
        redactor_add(redactor, kind, list);
    FOR_EACH (const char, name, names)
        redactor_add(redactor, kind, name);
}

/* Host names differ from SLURM's node names at some sites, and only the logs hold them. */
static void learn_logged_hosts(Redactor *redactor, const char *path)
{
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    g_autoptr(GRegex) name = g_regex_new(g_str_has_suffix(path, "/" STEPDIR_HOSTS)
                                             ? "(?m)^\\S+ ([^\\s=]+)$"
                                             : "\"(?:host|slurm_node)\": ?\"([^\"\\\\]+)\"",
                                         G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(name, text ? text : "", 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *host = g_match_info_fetch(match, 1);
        redactor_add(redactor, "host", host);
    }
}

/* A script may name more than the job got, such as a second partition or nodes to keep off. */
static void learn_from_script(Redactor *redactor, const char *dir, const char *file)
{
    static const char *const options[][2] = {
        {"account", "--account[= ]|-A"},      {"partition", "--partition[= ]|-p"},
        {"reservation", "--reservation[= ]"}, {"qos", "--qos[= ]|-q"},
        {"cluster", "--clusters?[= ]|-M"},    {"host", "--(?:nodelist|exclude)[= ]|-[wx]"}};
    g_autofree char *script = rundir_read_text(dir, file);
    for (size_t i = 0; script && i < G_N_ELEMENTS(options); i++) {
        g_autoptr(GRegex) directive = g_regex_new(
            say("^#+ ?SBATCH(?:[ \\t].*?)?[ \\t]['\"]?(?:%s) *['\"]?(\\w[^\\s'\"/]*)(?![^\\s'\"])",
                options[i][1]),
            G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        for (g_regex_match(directive, script, 0, &match); g_match_info_matches(match);
             g_match_info_next(match, NULL)) {
            g_autofree char *list = g_match_info_fetch(match, 1);
            add_listed(redactor, options[i][0], list);
        }
    }
}

void private_names_learn(Redactor *redactor, const char *dir, const Document *document,
                         const GPtrArray *files)
{
    /* Numbered in their order, so that sorted lists of them stay sorted. */
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    FOR_EACH (const NodeVerdict, node, document->result->nodes)
        hostlist_add(hosts, node->host);
    hostlist_sort(hosts);
    FOR_EACH (const char, host, hosts)
        redactor_add(redactor, "host", host);
    const json_t *context = json_object_get(document->run, "context");
    redactor_add(redactor, "host", field_text(context, "host"));
    redactor_add(redactor, "host", field_text(context, "submit_host"));
    redactor_add(redactor, "user", field_text(context, "user"));
    for (const char *const *key =
             (const char *[]){"account", "partition", "cluster", "reservation", "qos", NULL};
         *key; key++)
        add_listed(redactor, *key, field_text(context, *key));
    redactor_add_home(redactor, field_text(context, "home"));
    FOR_EACH (const NodeVerdict, node, document->result->nodes)
        redactor_add(redactor, "switch", node->leaf_switch);
    FOR_EACH (const char, file, files)
        if (g_str_has_prefix(file, RUNDIR_STEPS))
            learn_logged_hosts(redactor, say("%s/%s", dir, file));
    learn_from_script(redactor, dir, RUNDIR_SCRIPT);
    learn_from_script(redactor, dir, RUNDIR_CAPTURED_SCRIPT);
}
