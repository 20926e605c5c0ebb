#include "diagnose/engine/tuning.h"
#include "diagnose/rules/rules.h"

static Reading sample_at(const Rank *rank, guint index)
{
    return g_array_index(rank->memory, Reading, index);
}

static double least_last_sample(const Step *step)
{
    double least = G_MAXDOUBLE;
    FOR_EACH_RANK (rank, step)
        if (rank->memory)
            least = MIN(least, sample_at(rank, rank->memory->len - 1).value);
    return least;
}

void rule_memory_growth(Diagnosis *diagnosis, const Step *step)
{
    double budget = diagnosis->run->thresholds.memory_per_node / step->ranks_per_node;
    bool capped = step->results.bcast.memory_capped;
    double least = diagnosis->run->thresholds.memory_growth;
    /* A pair runs faster than the sweep did, and may do its growing before its first sample. */
    bool is_pair = step->kind == STEP_RETEST && step->nodes == 2;
    double leanest = least_last_sample(step);
    Symptom *symptom = NULL;
    const Rank *worst = NULL;
    double most = 0;
    FOR_EACH_RANK (rank, step) {
        if (!rank->memory)
            continue;
        double last = sample_at(rank, rank->memory->len - 1).value;
        double gained = last - sample_at(rank, 0).value;
        bool grew =
            capped ? gained > POOL_FACTOR * least : readings_steady_growth(rank->memory) > least;
        bool outgrew_peers = is_pair && last - leanest > POOL_FACTOR * least;
        if (!grew && !outgrew_peers)
            continue;
        symptom = symptom ? symptom : diagnosis_add_symptom(diagnosis, CODE_MEMORY_GROWTH, step);
        symptom_accuse(diagnosis, symptom, rank, SIGN_FIRM);
        worst = !worst || gained > most ? rank : worst;
        most = MAX(most, gained);
    }
    if (!worst && capped && step->kind == STEP_SWEEP)
        diagnosis_not_checked(diagnosis, PROBE_BCAST,
                              say("Leaks in %s: it ended early, at the memory cap of %s a rank. "
                                  "Raise memory_per_node.",
                                  say_step(step), say_bytes(budget)));
    if (!worst)
        return;
    Finding *finding = symptom->finding;
    double seconds = sample_at(worst, worst->memory->len - 1).at - sample_at(worst, 0).at;
    finding->summary = say("In %s, the memory of %s kept growing, by %s in %s, although all ranks "
                           "met many times a second.",
                           say_step(step), say_rank(worst), say_bytes(most), say_seconds(seconds));
    if (capped)
        finding_detail(finding, "The soak was ended early, at the memory cap of %s a rank.",
                       say_bytes(budget));
    put_number(finding->evidence, "growth_bytes", most);
    put_number(finding->evidence, "seconds", seconds);
    finding->advice =
        "look for a leak in the MPI library or in a preloaded tool: repeat it without "
        "LD_PRELOAD, and with another MPI build.";
}
