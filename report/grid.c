#include "report/grid.h"

#include "common/fields.h"
#include "common/words.h"

enum { MAX_PLAIN_ROWS = 3, CROWDED_STEPS = 16 };

static void add_cell(GPtrArray *row, const char *text)
{
    g_ptr_array_add(row, (gpointer)intern(text));
}

static const char *distinct_values(const GPtrArray *steps, const char *key)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new();
    FOR_EACH (const json_t, step, steps) {
        const json_t *value = json_object_get(step, key);
        const char *text = json_is_string(value) ? say("%s", json_string_value(value))
                                                 : say("%d", field_int_or(step, key, 0));
        if (!g_ptr_array_find(values, text, NULL))
            add_cell(values, text);
    }
    g_ptr_array_add(values, NULL);
    g_autofree char *joined = g_strjoinv(",", (char **)values->pdata);
    return say("%s", joined);
}

static const char *value_range(const GPtrArray *steps, const Column *column)
{
    const json_t *lowest = NULL;
    const json_t *highest = NULL;
    const char *word = "-";
    FOR_EACH (const json_t, step, steps) {
        const json_t *metrics = json_object_get(step, "metrics");
        double value = field_number(metrics, column->metric);
        const char *cell = document_cell(step, column);
        const json_t *metric = json_object_get(metrics, column->metric);
        if (!json_is_number(metric)) {
            word = same(cell, "-") || same(cell, word) ? word : same(word, "-") ? cell : "varies";
            continue;
        }
        if (!lowest || value < field_number(json_object_get(lowest, "metrics"), column->metric))
            lowest = step;
        if (!highest || value > field_number(json_object_get(highest, "metrics"), column->metric))
            highest = step;
    }
    if (!lowest)
        return word;
    const char *low = document_cell(lowest, column);
    const char *high = document_cell(highest, column);
    return same(low, high) ? low : say("%s-%s", low, high);
}

static GPtrArray *title_row(const Table *table)
{
    GPtrArray *row = g_ptr_array_new();
    const char *leading[GRID_LEADING_COLUMNS] = {table->probe, "nodes", "x ranks", "bind"};
    for (int i = 0; i < GRID_LEADING_COLUMNS; i++)
        add_cell(row, leading[i]);
    for (const Column *column = table->columns; column->title; column++)
        add_cell(row, *column->unit ? say("%s %s", column->title, column->unit) : column->title);
    return row;
}

static GPtrArray *value_row(const GPtrArray *steps, const Table *table)
{
    GPtrArray *row = g_ptr_array_new();
    const char *keys[GRID_LEADING_COLUMNS] = {"status", "nodes", "ranks_per_node", "bind"};
    for (int i = 0; i < GRID_LEADING_COLUMNS; i++)
        add_cell(row, distinct_values(steps, keys[i]));
    for (const Column *column = table->columns; column->title; column++)
        add_cell(row, value_range(steps, column));
    return row;
}

GPtrArray *grid_build(const Document *document, const Table *table, bool full)
{
    g_autoptr(GPtrArray) left = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(document->steps); i++)
        if (field_is(json_array_get(document->steps, i), "probe", table->probe))
            g_ptr_array_add(left, json_array_get(document->steps, i));
    bool fold =
        !full && (left->len > MAX_PLAIN_ROWS || json_array_size(document->steps) > CROWDED_STEPS);
    bool crowded = json_array_size(document->steps) > CROWDED_STEPS;

    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_ptr_array_add(rows, title_row(table));
    while (left->len) {
        g_autoptr(GPtrArray) group = g_ptr_array_new();
        const json_t *first = left->pdata[0];
        for (guint i = 0; i < left->len && (fold || !group->len);) {
            const json_t *step = left->pdata[i];
            if (field_is(step, "status", field_text(first, "status")) &&
                (crowded || field_int(step, "nodes") == field_int(first, "nodes")))
                g_ptr_array_add(group, g_ptr_array_remove_index(left, i));
            else
                i++;
        }
        g_ptr_array_add(rows, value_row(group, table));
    }
    return rows;
}
