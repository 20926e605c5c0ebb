#include "common/words.h"
#include "diagnose/engine/tuning.h"
#include "diagnose/rules/rules.h"

static const struct {
    const char *name;
    const char *limit;
    bool is_bytes;
    bool per_peer;
} kinds[HELD_KINDS] = {
    [HELD_DESCRIPTORS] = {"open descriptors", "ulimit -n", .per_peer = true},
    [HELD_MAPPINGS] = {"memory mappings", "vm.max_map_count", .per_peer = true},
    [HELD_THREADS] = {"threads", "ulimit -u", .per_peer = false},
    [HELD_LOCKED] = {"locked memory", "ulimit -l", .is_bytes = true, .per_peer = true},
    [HELD_SHARED] = {"shared memory", "the size of /dev/shm", .is_bytes = true, .per_peer = true},
};

static bool leaks(const Step *step, const Rank *rank, Resource kind)
{
    double least = kinds[kind].is_bytes ? LEAST_LEAKED_BYTES : LEAST_LEAKED;
    if (kinds[kind].per_peer)
        least +=
            (kinds[kind].is_bytes ? LEAST_LEAKED_BYTES : HELD_PER_PEER) * (step->rank_count - 1.0);
    return rank->held[kind] && readings_steady_growth(rank->held[kind]) >= least;
}

static const char *say_amount(Resource kind, double amount)
{
    return kinds[kind].is_bytes ? say_bytes(amount) : say("%.0f", amount);
}

static void describe(Finding *finding, const Step *step, const Rank *rank, Resource kind)
{
    const GArray *readings = rank->held[kind];
    Reading first = g_array_index(readings, Reading, 0);
    Reading last = g_array_index(readings, Reading, readings->len - 1);
    double per_second = (last.value - first.value) / (last.at - first.at);
    double limit = step->results.bcast.limits[kind];
    finding->summary = say("In %s, the %s of %s kept growing, from %s to %s in %s.", say_step(step),
                           kinds[kind].name, say_rank(rank), say_amount(kind, first.value),
                           say_amount(kind, last.value), say_seconds(last.at - first.at));
    if (limit > last.value && per_second > 0)
        finding_detail(finding, "At that rate it reaches its limit of %s (%s) in %s.",
                       say_amount(kind, limit), kinds[kind].limit,
                       say_seconds((limit - last.value) / per_second));
    put_text(finding->evidence, "resource", kinds[kind].name);
    put_number(finding->evidence, "per_second", per_second);
    finding->advice =
        "look for a leak in the MPI library or in a preloaded tool: repeat it without "
        "LD_PRELOAD, and with another MPI build.";
}

void rule_resource_leak(Diagnosis *diagnosis, const Step *step)
{
    /* Threads and shared memory take mappings too, so the more telling kinds come first. */
    static const Resource order[] = {HELD_THREADS, HELD_LOCKED, HELD_SHARED, HELD_DESCRIPTORS,
                                     HELD_MAPPINGS};
    Symptom *symptom = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(order) && !symptom; i++) {
        FOR_EACH_RANK (rank, step) {
            if (!leaks(step, rank, order[i]))
                continue;
            if (!symptom) {
                symptom = diagnosis_add_symptom(diagnosis, CODE_RESOURCE_LEAK, step);
                describe(symptom->finding, step, rank, order[i]);
            }
            symptom_accuse(diagnosis, symptom, rank, SIGN_FIRM);
        }
    }
}
