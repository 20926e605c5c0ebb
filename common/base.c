#include "common/base.h"

/* Not g_intern_string, whose memory grows with the square of the count. */
const char *intern(const char *text)
{
    static GStringChunk *texts;
    if (!texts)
        texts = g_string_chunk_new(65536);
    return text ? g_string_chunk_insert_const(texts, text) : NULL;
}
