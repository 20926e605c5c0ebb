#include "diagnose/rules/rules.h"

enum { SHOWN = 3 };

static const char *say_damage(const Damage *damage)
{
    if (!damage->line)
        return say("%s: %s.", damage->file, damage->problem);
    return say("%s, line %d: %s.", damage->file, damage->line, damage->problem);
}

void rule_log_damaged(Diagnosis *diagnosis)
{
    const Run *run = diagnosis->run;
    if (!run->damage_count)
        return;
    Finding *finding = diagnosis_add(diagnosis, CODE_LOG_DAMAGED, SEVERITY_UNKNOWN, NULL);
    /* Nodes are judged by each other, so what is lost of one may have told against any. */
    finding->place.kind = PLACE_EVERYWHERE;
    finding->summary =
        say("The logs are damaged in %" G_GINT64_FORMAT " place%s, first in %s", run->damage_count,
            plural(run->damage_count), say_damage(&g_array_index(run->damage, Damage, 0)));
    for (guint i = 0; i < run->damage->len; i++) {
        const Damage *damage = &g_array_index(run->damage, Damage, i);
        Value *entry = put_map(put_list(finding->evidence, "damage"), NULL);
        put_text(entry, "file", damage->file);
        put_int(entry, "line", damage->line);
        put_text(entry, "problem", damage->problem);
        if (damage->step)
            finding_add_step(finding, damage->step);
        if (i > 0 && i < SHOWN)
            finding_detail(finding, "%s", say_damage(damage));
    }
    finding->advice =
        "the rest was used. Check the file system for space and errors, or copy the run again.";
}
