#include "collect/digest.h"

#include "common/fields.h"

static const Digest *const digests[] = {&node_digest,  &links_digest,   &eager_digest,
                                        &bcast_digest, &threads_digest, &notify_digest,
                                        &attrs_digest, &strict_digest};

const Digest *digest_find(const char *probe)
{
    for (size_t i = 0; i < G_N_ELEMENTS(digests); i++)
        if (same(digests[i]->probe, probe))
            return digests[i];
    return NULL;
}

void digest_merge_histogram(Histogram *histogram, const json_t *logged)
{
    for (size_t i = 0; i + 1 < json_array_size(logged); i += 2) {
        json_int_t bucket = json_integer_value(json_array_get(logged, i));
        json_int_t count = json_integer_value(json_array_get(logged, i + 1));
        if (bucket >= 0 && bucket < HISTOGRAM_BUCKETS && count > 0)
            histogram->counts[bucket] += (uint64_t)count;
    }
}

void digest_list_tables(Document *document)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < json_array_size(document->steps); i++) {
        const Digest *digest = digest_find(field_text(json_array_get(document->steps, i), "probe"));
        if (digest && g_hash_table_add(listed, (gpointer)digest))
            g_array_append_val(document->tables, ((Table){digest->probe, digest->columns}));
    }
}
