/* What one run proves of each node in it. */
#include "campaign/certify/roster.h"
#include "common/hostlist.h"
#include "common/words.h"

static bool is_problem(const Finding *finding)
{
    return finding->severity == SEVERITY_WARN || finding->severity == SEVERITY_FAIL;
}

/* It names nobody, yet may be any node's doing. Other such warnings are about the software. */
static bool casts_doubt(const Finding *finding)
{
    const CodeSet of_hardware = CODE_BIT(CODE_BELOW_EXPECTED) | CODE_BIT(CODE_SLOW_LINK) |
                                CODE_BIT(CODE_SLOW_TRANSPORT) | CODE_BIT(CODE_PORT_DOWN) |
                                CODE_BIT(CODE_LINK_ERRORS) | CODE_BIT(CODE_SITE_CHECK);
    return is_problem(finding) && !finding->hosts->len &&
           (finding->severity == SEVERITY_FAIL || of_hardware & CODE_BIT(finding->code));
}

/* The side of a split that is larger than any other, or NULL. */
static const GPtrArray *main_side(const Finding *finding)
{
    const GPtrArray *largest = NULL;
    bool tied = false;
    FOR_EACH (const GPtrArray, side, finding->groups) {
        tied = largest && side->len <= largest->len ? tied || side->len == largest->len : false;
        largest = !largest || side->len > largest->len ? side : largest;
    }
    return tied ? NULL : largest;
}

static void note_finding(Candidate *candidate, Finding *finding, const char *run)
{
    candidate->finding = finding;
    candidate->why = say("%s: %s", finding->name, finding->summary);
    candidate->run = run;
}

/* Takes those out of `sound` that the finding leaves in doubt. */
static void cast_doubt(GHashTable *sound, Finding *finding, const char *run)
{
    const GPtrArray *spared = main_side(finding);
    GHashTableIter at;
    g_hash_table_iter_init(&at, sound);
    for (gpointer key; g_hash_table_iter_next(&at, &key, NULL);) {
        Candidate *candidate = key;
        if (spared && hostlist_contains(spared, candidate->host))
            continue;
        g_hash_table_iter_remove(&at);
        if (candidate->status != CANDIDATE_OPEN)
            continue;
        note_finding(candidate, finding, run);
        /* Alone, each side of a split would pass. */
        candidate->due = candidate->due && !finding->groups;
    }
}

static void pass(Candidate *candidate, const char *run)
{
    *candidate =
        (Candidate){candidate->host, CANDIDATE_PASSED, .run = run, .joined = candidate->joined};
}

static void pass_linked(const Roster *roster, GHashTable *sound, const json_t *links,
                        const char *run)
{
    size_t i = 0;
    json_t *link = NULL;
    json_array_foreach (links, i, link) {
        Candidate *a = roster_candidate(roster, field_text(link, "a"));
        Candidate *b = roster_candidate(roster, field_text(link, "b"));
        if (!g_hash_table_contains(sound, a) || !g_hash_table_contains(sound, b) ||
            !(field_is(link, "state", "ok") || field_is(link, "state", "doubtful")))
            continue;
        pass(a, run);
        pass(b, run);
        if (candidate_component(a) != candidate_component(b))
            candidate_component(a)->joined = candidate_component(b);
    }
}

void roster_judge(const Roster *roster, const Document *run, const char *name, bool finished)
{
    g_autoptr(GHashTable) sound = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) passed = document_hosts_with(run, "pass");
    FOR_EACH (const char, host, finished ? passed : NULL)
        if (roster_vouches(roster, name, host))
            g_hash_table_add(sound, roster_candidate(roster, host));
    /* From the least important on, so that a node is left with its worst. */
    for (guint i = run->findings->len; i-- > 0;) {
        Finding *finding = run->findings->pdata[i];
        if (casts_doubt(finding))
            cast_doubt(sound, finding, name);
        FOR_EACH (const char, host, is_problem(finding) ? finding->hosts : NULL) {
            Candidate *candidate = roster_candidate(roster, host);
            if (!candidate)
                continue;
            candidate->status = CANDIDATE_FAILED;
            candidate->due = false;
            note_finding(candidate, finding, name);
        }
    }
    pass_linked(roster, sound, run->links, name);
}
