/* Bandwidth from node to node. Above a few dozen nodes, a cell stands for a block of them and shows
 * its worst pair, so that one bad link stays visible. */
#include "common/fields.h"
#include "common/statistics.h"
#include "common/words.h"
#include "report/html/page.h"

#include <math.h>

enum { MAX_SIDE = 50, MAP = 600, MAX_CELL = 64, LEGEND = 170, SHADES = 5, WORST_SHOWN = 8 };

typedef enum { UNMEASURED, MEASURED, SLOW, BROKEN } Mark;

typedef struct {
    Mark mark;
    double value;
} Cell;

typedef struct {
    const GPtrArray *nodes; /* NodeVerdict */
    int block;
    int side;
    int cell;
    int margin; /* for the names */
    double median;
    Cell *cells;
} Map;

/* One hue from light to dark, which reads the same in grey. */
static const struct {
    double from;
    const char *colour;
    const char *label;
} shades[SHADES] = {{0.85, "#e3eef8", "85% or more"},
                    {0.7, "#b4d2ec", "70 to 85%"},
                    {0.55, "#6fa8d6", "55 to 70%"},
                    {0.3, "#2f6fae", "30 to 55%"},
                    {0, "#0a2f57", "under 30%"}};

static Mark mark_of(const LinkVerdict *link)
{
    if (link->state >= LINK_SMALL_ONLY)
        return BROKEN;
    return link->state == LINK_SLOW ? SLOW : MEASURED;
}

static const char *host_at(const Map *map, int place)
{
    return ((const NodeVerdict *)map->nodes->pdata[place])->host;
}

static void fill_cell(Cell *cell, Mark mark, double value)
{
    if (value > 0)
        cell->value = cell->value > 0 ? fmin(cell->value, value) : value;
    if (value > 0 || mark == BROKEN)
        cell->mark = MAX(cell->mark, mark);
}

static void fill_map(Map *map, const GArray *links)
{
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < (int)map->nodes->len; i++)
        g_hash_table_insert(places, (gpointer)host_at(map, i), GINT_TO_POINTER(i / map->block));
    g_autoptr(GArray) values = values_new();
    FOR_EACH_ITEM (const LinkVerdict, link, links) {
        int a = GPOINTER_TO_INT(g_hash_table_lookup(places, link->a));
        int b = GPOINTER_TO_INT(g_hash_table_lookup(places, link->b));
        fill_cell(&map->cells[a * map->side + b], mark_of(link), link->out_mb_per_s);
        fill_cell(&map->cells[b * map->side + a], mark_of(link), link->back_mb_per_s);
        if (link->out_mb_per_s > 0 && mark_of(link) == MEASURED)
            values_add(values, link->out_mb_per_s);
    }
    map->median = values->len ? values_median(values) : 0;
}

static void draw_cell(GString *out, const Map *map, int row, int column)
{
    const Cell *cell = &map->cells[row * map->side + column];
    int shade = 0;
    while (shade < SHADES - 1 && cell->value < shades[shade].from * map->median)
        shade++;
    int x = map->margin + column * map->cell;
    int y = map->margin + row * map->cell;
    html(out, "<path d=\"M%d %dh%dv%dH%dz\" fill=\"%s\"/>", x, y, map->cell - 1, map->cell - 1, x,
         cell->mark == BROKEN ? "#a82a00" : shades[shade].colour);
    bool roomy = map->cell >= 40;
    const char *text = cell->mark == BROKEN
                           ? "✕"
                           : say("%s%s", cell->mark == SLOW && shade > 0 ? "!" : "",
                                 roomy ? say_number(cell->value) : "");
    if (*text)
        html(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\" fill=\"%s\">%s</text>",
             x + map->cell / 2, y + map->cell / 2 + 4,
             shade >= 3 || cell->mark == BROKEN ? "#fff" : "#000", text);
}

static void draw_labels(GString *out, const Map *map)
{
    for (int i = 0; i < map->side; i += (13 + map->cell) / map->cell) {
        const char *host = host_at(map, i * map->block);
        int at = map->margin + i * map->cell + map->cell / 2 + 4;
        html(out,
             "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text><text transform=\"translate(%d "
             "%d) rotate(-90)\">%s</text>\n",
             map->margin - 5, at, host, at, map->margin - 5, host);
    }
    int middle = map->margin + map->side * map->cell / 2;
    html(out,
         "<g font-weight=\"bold\" text-anchor=\"middle\"><text x=\"%d\" y=\"12\">receiver</text>"
         "<text transform=\"translate(12 %d) rotate(-90)\">sender</text></g>\n",
         middle, middle);
}

static void draw_legend(GString *out, const Map *map)
{
    html(out, "<g transform=\"translate(%d %d)\"><text y=\"10\">Of the usual %s MB/s:</text>",
         map->margin + map->side * map->cell + 16, map->margin, say_number(map->median));
    for (int i = 0; i < SHADES; i++)
        html(out, "<path d=\"M0 %dh16v16H0z\" fill=\"%s\"/><text x=\"22\" y=\"%d\">%s</text>",
             18 + 20 * i, shades[i].colour, 31 + 20 * i, shades[i].label);
    html(out, "<text y=\"133\">! confirmed slow</text><text y=\"151\">✕ messages do not pass</text>"
              "<text y=\"169\">blank: not measured</text></g>\n");
}

static double worst_of(const LinkVerdict *link)
{
    return mark_of(link) == BROKEN ? -1 : fmin(link->out_mb_per_s, link->back_mb_per_s);
}

static int compare_links(gconstpointer a, gconstpointer b)
{
    double difference = worst_of(*(LinkVerdict *const *)a) - worst_of(*(LinkVerdict *const *)b);
    return (difference > 0) - (difference < 0);
}

static void list_worst(GString *out, const GArray *links)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    FOR_EACH_ITEM (LinkVerdict, link, links)
        g_ptr_array_add(sorted, link);
    g_ptr_array_sort(sorted, compare_links);
    html(out, "<table><tr><th>Lowest pairs</th><th>State</th><th>MB/s there</th><th>MB/s "
              "back</th><th>Latency, µs</th></tr>\n");
    for (guint i = 0; i < MIN(sorted->len, WORST_SHOWN); i++) {
        const LinkVerdict *link = sorted->pdata[i];
        html(out, "<tr><td>%s and %s</td><td>%s</td>", link->a, link->b,
             link_state_names[link->state]);
        const double figures[] = {link->out_mb_per_s, link->back_mb_per_s, link->latency_us};
        for (size_t f = 0; f < G_N_ELEMENTS(figures); f++)
            html(out, "<td class=\"n\">%s</td>", figures[f] > 0 ? say_number(figures[f]) : "–");
        html(out, "</tr>\n");
    }
    html(out, "</table>\n");
}

void html_heat_map(GString *out, const Document *document)
{
    int count = (int)document->result->nodes->len;
    if (!count || !document->result->links->len)
        return;
    Map map = {.nodes = document->result->nodes, .block = (count + MAX_SIDE - 1) / MAX_SIDE};
    for (size_t i = 0; i < (size_t)count; i++)
        map.margin = MAX(map.margin, 30 + 8 * (int)MIN(24, strlen(host_at(&map, (int)i))));
    map.side = (count + map.block - 1) / map.block;
    map.cell = MIN(MAX_CELL, MAP / map.side);
    g_autofree Cell *cells = map.cells = g_new0(Cell, (gsize)map.side * (gsize)map.side);
    fill_map(&map, document->result->links);
    int size = map.margin + map.side * map.cell;
    html(out,
         "<h2 id=\"links\">Bandwidth from node to node</h2>\n<figure><svg role=\"img\" "
         "aria-label=\"Bandwidth from node to node\" width=\"%d\" viewBox=\"0 0 %d %d\">\n",
         size + LEGEND + 16, size + LEGEND + 16, MAX(size, map.margin + 176));
    for (int i = 0; i < map.side * map.side; i++)
        if (cells[i].mark)
            draw_cell(out, &map, i / map.side, i % map.side);
    draw_labels(out, &map);
    draw_legend(out, &map);
    html(out,
         "</svg><figcaption>Each pair's best result, in MB/s. Pairs that run at once disturb each "
         "other, so only a retest alone confirms one as slow.%s</figcaption></figure>\n",
         map.block > 1
             ? say(" A cell holds %d by %d nodes from the one named, and shows its lowest pair.",
                   map.block, map.block)
             : "");
    list_worst(out, document->result->links);
}
