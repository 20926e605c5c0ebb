/* A node's sockets, NUMA domains and cores as bands, and under them a row of CPUs for each rank. */
#include "common/fields.h"
#include "report/html/page.h"

enum { WIDTH = 760, LEFT = 90, BAND = 20, LEVELS = 4, MAX_CELL = 64, LABELLED_RANKS = 16 };

static int place_of(const json_t *cpus, size_t cpu, size_t level)
{
    return (int)json_integer_value(json_array_get(json_array_get(cpus, cpu), level));
}

static void draw_band(GString *out, const json_t *cpus, size_t level, double cell)
{
    static const char *const names[LEVELS] = {"socket", "NUMA domain", "core", "CPU"};
    int y = (int)level * BAND;
    html(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>", LEFT - 6, y + 14,
         names[level]);
    for (size_t first = 0, end = 0; first < json_array_size(cpus); first = end) {
        while (end < json_array_size(cpus) &&
               place_of(cpus, end, level) == place_of(cpus, first, level))
            end++;
        double x = LEFT + (double)first * cell;
        double width = (double)(end - first) * cell;
        html(out,
             "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"#eceef1\" "
             "stroke=\"#8a9099\" stroke-width=\".5\"/>",
             x, y, width, BAND - 2);
        if (width >= 20)
            html(out, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%d</text>", x + width / 2,
                 y + 14, place_of(cpus, first, level));
    }
}

static void draw_rank(GString *out, const json_t *rank, int y, int height, double cell,
                      bool labelled)
{
    const json_t *places = json_object_get(rank, "places");
    if (labelled)
        html(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">rank %d</text>", LEFT - 6,
             y + height / 2 + 4, field_int_or(rank, "rank", 0));
    html(out, "<path fill=\"#0b57a4\" d=\"");
    for (size_t first = 0, end = 1; first < json_array_size(places); first = end++) {
        json_int_t start = json_integer_value(json_array_get(places, first));
        while (json_integer_value(json_array_get(places, end)) == start + (json_int_t)(end - first))
            end++;
        double width = (double)(end - first) * cell;
        html(out, "M%.1f %dh%.1fv%dh-%.1fz", LEFT + (double)start * cell, y, width,
             MAX(height - 3, 2), width);
    }
    html(out, "\"/>\n");
}

void html_placement(GString *out, const json_t *figure)
{
    const json_t *cpus = json_object_get(figure, "cpus");
    const json_t *ranks = json_object_get(figure, "ranks");
    int count = (int)json_array_size(ranks);
    int row = count <= LABELLED_RANKS ? 18 : MAX(2, 18 * LABELLED_RANKS / count);
    double cell = MIN(MAX_CELL, (WIDTH - LEFT - 1) / (double)MAX(json_array_size(cpus), 1));
    html(out, "<svg role=\"img\" aria-label=\"%s\" width=\"%d\" viewBox=\"0 0 %d %d\">\n",
         field_text(figure, "title"), WIDTH, WIDTH, LEVELS * BAND + count * row + 12);
    for (size_t level = 0; level < LEVELS; level++)
        draw_band(out, cpus, level, cell);
    for (int i = 0; i < count; i++)
        draw_rank(out, json_array_get(ranks, (size_t)i), LEVELS * BAND + 4 + i * row, row, cell,
                  i % ((17 + row) / row) == 0);
    html(out, "</svg>\n");
}
