#include "collect/rules/rules.h"

enum { SHOWN = 3 };

static const char *say_damage(const Damage *damage)
{
    if (!damage->line)
        return say("%s: %s.", damage->file, damage->problem);
    return say("%s, line %d: %s.", damage->file, damage->line, damage->problem);
}

void rule_log_damaged(Judge *judge)
{
    const Run *run = judge->run;
    if (!run->damage_count)
        return;
    Finding *finding = judge_add(judge, "log-damaged", SEVERITY_UNKNOWN, NULL);
    finding->summary =
        say("The logs are damaged in %" G_GINT64_FORMAT " place%s, first in %s", run->damage_count,
            plural(run->damage_count), say_damage(&g_array_index(run->damage, Damage, 0)));
    for (guint i = 0; i < run->damage->len; i++) {
        const Damage *damage = &g_array_index(run->damage, Damage, i);
        json_t *entry = json_object();
        set_text(entry, "file", damage->file);
        set_int(entry, "line", damage->line);
        set_text(entry, "problem", damage->problem);
        json_array_append_new(child_array(finding->evidence, "damage"), entry);
        if (damage->step)
            finding_add_step(finding, damage->step);
        if (i > 0 && i < SHOWN)
            finding_detail(finding, "%s", say_damage(damage));
    }
    finding->advice =
        "the rest was used. Check the file system for space and errors, or copy the run again.";
}
