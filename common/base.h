/* The vocabulary of every part that links GLib and jansson.
 * A function that can fail returns false or NULL and sets a GError that a user can act on. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <string.h>

#define MPIDIAG_ERROR g_quark_from_static_string("mpidiag")

/* Sets the error and evaluates to false. */
#define FAIL(error, ...) (g_set_error(error, MPIDIAG_ERROR, 0, __VA_ARGS__), false)

/* Declares `item` as each element of a GPtrArray in turn. */
#define FOR_EACH(Type, item, array)                                                                \
    for (Type * item, **item##_at = (Type **)(array)->pdata;                                       \
         item##_at && item##_at < (Type **)(array)->pdata + (array)->len &&                        \
         ((item = *item##_at), true);                                                              \
         item##_at++)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* The one lasting copy of a text, so that equal texts are equal pointers. NULL gives NULL. */
const char *intern(const char *text);

/* Either string may be NULL. */
static inline bool same(const char *a, const char *b)
{
    return g_strcmp0(a, b) == 0;
}

static inline const char *plural(gint64 count)
{
    return count == 1 ? "" : "s";
}

static inline double seconds_now(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}
