#include "collect/causes.h"

#include "collect/merge.h"
#include "common/fields.h"
#include "common/hostlist.h"
#include "common/words.h"

#define BREAKDOWNS " hang crash launch-failed rank-lost "

typedef struct {
    const char *code;
    const char *effects;
    bool between_nodes;   /* it harms only steps that span it */
    const char *required; /* a flag that its evidence must have, or NULL */
} Cause;

/* Deeper causes first: they take the others over, with all that those explain. */
static const Cause causes[] = {
    {"node-drift", BREAKDOWNS "singleton-ranks node-drift dead-link slow-transport ", false,
     "mpi_differs"},
    {"duplicate-address", BREAKDOWNS "dead-link ", true, NULL},
    {"size-blackhole", BREAKDOWNS "link-errors dead-link ", true, NULL},
    {"dead-link", BREAKDOWNS "link-errors ", true, NULL},
    {"link-errors", " hang slow-node slow-link regression link-errors ", true, NULL},
    {"shm-low", BREAKDOWNS "slow-transport node-drift ", false, NULL},
    {"cma-denied", " hang crash corruption ", false, NULL},
    {"memlock-low", " crash launch-failed slow-transport ", false, NULL},
    {"clock-skew", " launch-failed rank-lost ", false, NULL},
    {"slow-transport", " node-drift ", false, NULL},
    {"binding-overlap", " slow-node ", false, NULL},
};

static guint count_common(const GPtrArray *some, const GPtrArray *others)
{
    g_autoptr(GPtrArray) rest = hostlist_without(some, others);
    return some->len - rest->len;
}

static bool explains_breakdown(const Run *run, const Cause *kind, const Finding *cause,
                               const Finding *effect)
{
    const StepLog *step = run_step(run, g_array_index(effect->steps, int, 0));
    guint touched = count_common(cause->hosts, step->hosts);
    bool on_its_hosts = count_common(effect->hosts, cause->hosts) == effect->hosts->len;
    if (kind->between_nodes &&
        (step->nodes < 2 || effect->firm || touched < MIN(2, cause->hosts->len)))
        return false;
    if (effect->firm || same(effect->code, "rank-lost"))
        return on_its_hosts || !cause->hosts->len;
    return touched || !cause->hosts->len;
}

static bool explains(const Run *run, const Cause *kind, const Finding *cause, const Finding *effect)
{
    if (effect == cause || effect->severity == SEVERITY_INFO ||
        !strstr(kind->effects, say(" %s ", effect->code)))
        return false;
    /* A link over which plain sockets fail too has a fault of its own; so has a node that the node
     * probe found odd. */
    if ((same(effect->code, "dead-link") && !same(kind->code, "size-blackhole") &&
         !field_flag(effect->evidence, "sockets_pass")) ||
        (same(effect->probe, "node") &&
         (same(effect->code, "node-drift") || same(effect->code, "slow-node"))))
        return false;
    if (strstr(BREAKDOWNS "corruption singleton-ranks ", say(" %s ", effect->code)) &&
        effect->steps->len)
        return explains_breakdown(run, kind, cause, effect);
    guint common = count_common(effect->hosts, cause->hosts);
    return !cause->hosts->len || !effect->hosts->len ||
           common == MIN(effect->hosts->len, cause->hosts->len);
}

static void adopt(Finding *cause, Finding *effect)
{
    cause->severity = MAX(cause->severity, effect->severity);
    g_ptr_array_add(cause->effects, effect);
    for (guint i = 0; i < effect->steps->len; i++)
        finding_add_step(cause, g_array_index(effect->steps, int, i));
}

static const char *say_effect(const Finding *effect)
{
    gint64 iteration = field_int(effect->evidence, "iteration");
    const char *where = field_is(effect->evidence, "phase", "MPI_Init") ? " in MPI_Init"
                        : iteration ? say(" at iteration %" G_GINT64_FORMAT, iteration)
                                    : "";
    if (same(effect->code, "hang") || same(effect->code, "crash"))
        return say("%s %s%s", effect->probe, same(effect->code, "hang") ? "hung" : "crashed",
                   where);
    if (same(effect->code, "launch-failed"))
        return say("%s did not start", effect->probe);
    if (same(effect->code, "rank-lost"))
        return say("%s lost %s", effect->probe,
                   *finding_where(effect) ? finding_where(effect) : "its ranks");
    return say("%s found %s", effect->probe ? effect->probe : "the run", effect->code);
}

static void tell_effects(const Run *run, Finding *cause)
{
    g_autoptr(GPtrArray) phrases = g_ptr_array_new();
    FOR_EACH (const Finding, effect, cause->effects)
        if (!g_ptr_array_find(phrases, say_effect(effect), NULL))
            g_ptr_array_add(phrases, (gpointer)say_effect(effect));
    if (phrases->len)
        finding_detail(cause, "This is why %s%s.", say_list(phrases, 0),
                       cause->steps->len > 1 ? say(" (%u steps)", cause->steps->len) : "");
    merge_findings(run, cause->effects);
}

/* All of its suspects must be muted, by one entry or by several. */
static bool is_muted(const Finding *finding, const json_t *mutes)
{
    g_autoptr(GPtrArray) loud = hostlist_copy(finding->hosts);
    for (size_t i = 0; i < json_array_size(mutes); i++) {
        const char *mute = json_string_value(json_array_get(mutes, i));
        if (same(mute, finding->code))
            return true;
        if (!mute || !g_str_has_prefix(mute, say("%s:", finding->code)))
            continue;
        g_autoptr(GPtrArray) hosts = hostlist_expand(strchr(mute, ':') + 1, NULL);
        GPtrArray *rest = hosts ? hostlist_without(loud, hosts) : hostlist_copy(loud);
        g_ptr_array_unref(loud);
        loud = rest;
    }
    return finding->hosts->len && !loud->len;
}

void causes_attach(Judge *judge)
{
    GPtrArray *findings = judge->findings;
    /* A muted cause must not take a new failure out of sight with it. */
    const json_t *mutes = json_object_get(judge->run->settings, "findings.mute");
    for (const Cause *kind = causes; kind < causes + G_N_ELEMENTS(causes); kind++) {
        for (guint i = 0; i < findings->len; i++) {
            Finding *cause = findings->pdata[i];
            if (!same(cause->code, kind->code) || cause->severity == SEVERITY_INFO ||
                is_muted(cause, mutes) ||
                (kind->required && !field_flag(cause->evidence, kind->required)))
                continue;
            for (guint j = 0; j < findings->len; j++) {
                if (!explains(judge->run, kind, cause, findings->pdata[j]))
                    continue;
                adopt(cause, finding_ref(findings->pdata[j]));
                i -= j < i;
                g_ptr_array_remove_index(findings, j--);
            }
            tell_effects(judge->run, cause);
        }
    }
}

void causes_mute(GPtrArray *findings, const json_t *settings)
{
    const json_t *mutes = json_object_get(settings, "findings.mute");
    FOR_EACH (Finding, finding, findings) {
        if (finding->severity == SEVERITY_INFO || !is_muted(finding, mutes))
            continue;
        finding->muted = finding->severity;
        finding->severity = SEVERITY_INFO;
    }
}
