#include "model/speed.h"

#include <math.h>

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

const Speed *speed_worst(const Speed *speeds, int count)
{
    const Speed *worst = speeds;
    for (const Speed *speed = speeds; speed < speeds + count; speed++)
        if (speed->state > worst->state ||
            (speed->state == worst->state && speed->reference < worst->reference))
            worst = speed;
    return worst;
}
