#include "common/statistics.h"

#include <math.h>

GArray *values_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(double));
}

void values_add(GArray *values, double value)
{
    g_array_append_val(values, value);
}

static int compare_doubles(gconstpointer a, gconstpointer b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double values_quantile(GArray *values, double share)
{
    if (!values->len)
        return NAN;
    g_array_sort(values, compare_doubles);
    return g_array_index(values, double, lround(share * (values->len - 1)));
}

double values_median(GArray *values)
{
    double upper = values_quantile(values, 0.5);
    return values->len ? (g_array_index(values, double, (values->len - 1) / 2) + upper) / 2 : NAN;
}

double values_spread(GArray *values)
{
    return (values_quantile(values, 0.75) - values_quantile(values, 0.25)) / values_median(values);
}
