#include "collect/phrases.h"
#include "collect/rules/rules.h"

enum { PARTS = 4 };

static MemorySample sample_at(const Rank *rank, guint index)
{
    return g_array_index(rank->memory, MemorySample, index);
}

/* Pools and caches fill early, or in a few jumps. A leak raises the floor of every quarter of
 * the soak after its warm-up. Returns the bytes gained, or 0. */
static double steady_growth(const Rank *rank)
{
    guint warm_up = rank->memory->len / 4;
    guint count = rank->memory->len - warm_up;
    if (count < PARTS)
        return 0;
    float floors[PARTS] = {G_MAXFLOAT, G_MAXFLOAT, G_MAXFLOAT, G_MAXFLOAT};
    for (guint i = 0; i < count; i++)
        floors[i * PARTS / count] =
            MIN(floors[i * PARTS / count], sample_at(rank, warm_up + i).bytes);
    float gained = floors[PARTS - 1] - floors[0];
    for (int i = 1; i < PARTS; i++)
        if (floors[i] - floors[i - 1] < gained / (3 * PARTS))
            return 0;
    return gained;
}

void rule_memory_growth(Judge *judge, const StepLog *step)
{
    double budget =
        field_number(judge->run->settings, "limits.memory_per_node") / step->ranks_per_node;
    bool capped = field_flag(step->metrics, "memory_capped");
    Finding *finding = NULL;
    const Rank *worst = NULL;
    double most = 0;
    FOR_EACH_RANK (rank, step) {
        if (!rank->memory)
            continue;
        double last = sample_at(rank, rank->memory->len - 1).bytes;
        double gained = last - sample_at(rank, 0).bytes;
        if (steady_growth(rank) <= field_number(judge->run->settings, "thresholds.memory_growth") &&
            !(capped && gained > budget))
            continue;
        finding = finding ? finding : judge_add(judge, "memory-growth", SEVERITY_FAIL, step);
        finding_suspect(finding, rank->host, rank->rank);
        worst = !worst || gained > most ? rank : worst;
        most = MAX(most, gained);
    }
    if (!worst)
        return;
    double seconds = sample_at(worst, worst->memory->len - 1).elapsed - sample_at(worst, 0).elapsed;
    finding->summary = say("In %s, the memory of %s kept growing, by %s in %s, although all ranks "
                           "met many times a second.",
                           say_step(step), say_rank(worst), say_bytes(most), say_seconds(seconds));
    if (capped)
        finding_detail(finding, "The soak was ended early, at the memory cap of %s a rank.",
                       say_bytes(budget));
    set_number(finding->evidence, "growth_bytes", most);
    set_number(finding->evidence, "seconds", seconds);
    finding->advice =
        "look for a leak in the MPI library or in a preloaded tool: repeat it without "
        "LD_PRELOAD, and with another MPI build.";
}
