#include "report/digested.h"

#include "common/fields.h"
#include "common/records.h"
#include "common/rundir.h"

bool digested_write(const char *dir, const Document *document, const json_t *left_out,
                    const char *why, GError **error)
{
    g_autoptr(json_t) digest = document_to_json(document);
    json_object_set_new(digest, "run", json_copy(document->run));
    set_text(json_object_get(digest, "run"), "left_out", why);
    json_object_set(digest, "figures", document->figures);
    json_object_set(digest, "left_out", (json_t *)left_out);
    return rundir_write_json(dir, RUNDIR_DIGEST, digest, error);
}

static void take(json_t *target, const json_t *summary, const char *key)
{
    json_array_extend(target, json_object_get(summary, key));
}

Document *digested_from_summary(const json_t *summary)
{
    Document *document = document_new();
    document->verdict = severity_from_name(field_text(summary, "verdict"));
    json_object_update(document->run, json_object_get(summary, "run"));
    take(document->steps, summary, "steps");
    take(document->trials, summary, "trials");
    take(document->retests, summary, "retests");
    take(document->figures, summary, "figures");
    result_read(document->result, summary);
    return document;
}

Document *digested_read(const char *dir, const char *name, GError **error)
{
    g_autoptr(json_t) digest = rundir_read_json(dir, name, error);
    if (digest && field_int(digest, "format") != MPIDIAG_FORMAT)
        g_set_error(error, MPIDIAG_ERROR, 0, "%s is of format %d, and this mpidiag reads format %d",
                    name, field_int_or(digest, "format", 0), MPIDIAG_FORMAT);
    else if (digest)
        return digested_from_summary(digest);
    g_prefix_error(error, "%s: ", dir);
    return NULL;
}
