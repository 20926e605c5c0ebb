#include "collect/binding.h"
#include "collect/figures/figures.h"

enum { MAX_FIGURES = 6, MAX_CPUS = 1024 };

/* Each CPU as [socket, NUMA domain, core, number], in the machine's order. */
static json_t *list_cpus(hwloc_topology_t topology)
{
    json_t *cpus = json_array();
    for (hwloc_obj_t cpu = NULL; json_array_size(cpus) < MAX_CPUS &&
                                 (cpu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu));) {
        json_t *place = json_array();
        const hwloc_obj_type_t levels[] = {HWLOC_OBJ_PACKAGE, HWLOC_OBJ_NUMANODE, HWLOC_OBJ_CORE};
        for (size_t i = 0; i < G_N_ELEMENTS(levels); i++) {
            hwloc_obj_t holder = NULL;
            while ((holder = hwloc_get_next_obj_by_type(topology, levels[i], holder)) &&
                   !hwloc_bitmap_isset(holder->cpuset, cpu->os_index))
                ;
            json_array_append_new(place, json_integer(holder ? holder->logical_index : 0));
        }
        json_array_append_new(place, json_integer(cpu->os_index));
        json_array_append_new(cpus, place);
    }
    return cpus;
}

static hwloc_topology_t topology_of(const Run *run, const char *host)
{
    const StepLog *step = run_planned(run, "node");
    for (guint i = 0; step && i < step->results->len; i++) {
        const json_t *record = step->results->pdata[i];
        if (field_is(record, "rec", "system") && step_rank(step, record, "rank")->host == host)
            return g_hash_table_lookup(run->topologies, field_text(record, "topology"));
    }
    return NULL;
}

static void draw(Document *document, const Run *run, const StepLog *step, const char *host,
                 GHashTable *drawn)
{
    const char *key = say("%d %s %s", step->ranks_per_node, step->bind, host);
    hwloc_topology_t topology = g_hash_table_contains(drawn, key) ? NULL : topology_of(run, host);
    if (!topology || g_hash_table_size(drawn) >= MAX_FIGURES)
        return;
    g_hash_table_add(drawn, (gpointer)key);
    json_t *figure = figure_add(document->figures, FIGURE_PLACEMENT, step->id,
                                say("Ranks on %s, bind %s", host, step->bind),
                                say("The CPUs that each rank could use in %s.", say_step(step)));
    json_t *cpus = list_cpus(topology);
    json_object_set_new(figure, "cpus", cpus);
    FOR_EACH_RANK (rank, step) {
        if (rank->host != host || !rank->cpus)
            continue;
        hwloc_bitmap_t mask = binding_parse_mask(rank->cpus);
        json_t *entry = json_pack("{si s[]}", "rank", rank->rank, "places");
        for (size_t i = 0; i < json_array_size(cpus); i++)
            if (hwloc_bitmap_isset(
                    mask, (unsigned)json_integer_value(json_array_get(json_array_get(cpus, i), 3))))
                json_array_append_new(child_array(entry, "places"), json_integer((json_int_t)i));
        json_array_append_new(child_array(figure, "ranks"), entry);
        hwloc_bitmap_free(mask);
    }
}

void illustrate_placement(Document *document, const Run *run)
{
    g_autoptr(GHashTable) drawn = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Finding, finding, document->findings) {
        const StepLog *step = run_step(run, field_int_or(finding->evidence, "step", 0));
        if (step && finding->hosts->len && g_str_has_prefix(finding->code, "binding-"))
            draw(document, run, step, finding->hosts->pdata[0], drawn);
    }
    FOR_EACH (const StepLog, step, run->steps)
        if (same(step->kind, STEP_SWEEP) && step->ranks && step->ranks->library)
            draw(document, run, step, step->ranks->host, drawn);
}
