#include "collect/speeds.h"

#include "common/fields.h"
#include "common/statistics.h"

#include <math.h>

enum { MIN_CONTROLS = 3 };

void speed_add(Speed *speed, double value, bool alone)
{
    if (!(value > 0 && isfinite(value)))
        return;
    speed->best = fmax(speed->best, value);
    if (alone)
        speed->alone[speed->retests++ % SPEED_RETESTS_KEPT] = (float)value;
    else
        speed->together = fmax(speed->together, value);
}

/* The median of the fast group: one slow node can slow most pairs of a small job. */
static double usual_value(const GPtrArray *peers)
{
    g_autoptr(GArray) values = values_new();
    FOR_EACH (const Speed, speed, peers)
        values_add(values, speed->together);
    double floor = 0.6 * values_quantile(values, 0.9);
    guint slow = 0;
    while (g_array_index(values, double, slow) < floor)
        slow++;
    return values_median(g_array_remove_range(values, 0, slow));
}

static void judge_kind(const GPtrArray *peers, double share)
{
    double usual = usual_value(peers);
    g_autoptr(GArray) controls = values_new();
    FOR_EACH (Speed, speed, peers) {
        speed->usual = usual;
        speed->state = speed->together >= share * usual ? SPEED_FINE
                       : speed->best >= share * usual   ? SPEED_CLEARED
                                                        : SPEED_SUSPECT;
        for (int i = 0;
             speed->state != SPEED_SUSPECT && i < MIN(speed->retests, SPEED_RETESTS_KEPT); i++)
            values_add(controls, speed->alone[i]);
    }
    if (controls->len < MIN_CONTROLS)
        return;
    double typical = values_median(controls);
    double unlucky = values_quantile(controls, 0.1);
    FOR_EACH (Speed, speed, peers) {
        if (speed->state != SPEED_SUSPECT || speed->retests < SPEED_RETESTS_NEEDED)
            continue;
        speed->usual = typical;
        speed->state = speed->best >= share * typical ? SPEED_CLEARED
                       : speed->best >= 0.9 * unlucky ? SPEED_NOISY
                                                      : SPEED_SLOW;
    }
}

void speeds_judge(const GPtrArray *speeds, double share)
{
    g_autoptr(GHashTable) kinds =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    FOR_EACH (Speed, speed, speeds) {
        if (speed->together <= 0)
            continue;
        if (!g_hash_table_contains(kinds, speed->kind))
            g_hash_table_insert(kinds, (gpointer)speed->kind, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(kinds, speed->kind), speed);
    }
    GHashTableIter at;
    g_hash_table_iter_init(&at, kinds);
    for (gpointer peers; g_hash_table_iter_next(&at, NULL, &peers);)
        if (((GPtrArray *)peers)->len > 1)
            judge_kind(peers, share);
}

SpeedState speeds_state(const Speed *speeds, int count)
{
    SpeedState worst = SPEED_UNCOMPARED;
    for (int i = 0; i < count; i++)
        worst = MAX(worst, speeds[i].state);
    return worst;
}

void speed_judge_history(Speed *speed, const json_t *limits)
{
    if (speed->best <= 0 || speed->best >= field_number(limits, "floor") ||
        speed->state == SPEED_SLOW)
        return;
    speed->state = speed->retests < SPEED_RETESTS_NEEDED ? SPEED_SUSPECT : SPEED_REGRESSED;
    speed->usual = field_number(limits, "usual");
}
