#include "report/figure.h"

#include "common/fields.h"

#include <math.h>

json_t *figure_add(json_t *figures, const char *type, int step, const char *title,
                   const char *caption)
{
    json_t *figure = json_pack("{ss si}", "type", type, "step", step);
    set_text(figure, "title", title);
    set_text(figure, "caption", caption);
    json_array_append_new(figures, figure);
    return figure;
}

void figure_set_axis(json_t *figure, const char *name, Axis axis)
{
    json_object_set_new(figure, name,
                        json_pack("{ss ss sb}", "label", axis.label, "unit", axis.unit,
                                  "logarithmic", axis.logarithmic));
}

void figure_add_point(json_t *plot, const char *series, double x, double y)
{
    if (isfinite(x) && isfinite(y))
        json_array_append_new(child_array(child_object(plot, "series"), series),
                              json_pack("[ff]", x, y));
}

void figure_add_mark(json_t *plot, double x, const char *label)
{
    json_array_append_new(child_array(plot, "marks"),
                          json_pack("{sf so}", "x", x, "label", text_value(label)));
}

void figure_add_bar(json_t *bars, const char *label, double value, const char *note, bool marked)
{
    json_array_append_new(child_array(bars, "bars"),
                          json_pack("{so sf so sb}", "label", text_value(label), "value", value,
                                    "note", text_value(note), "marked", marked));
}
