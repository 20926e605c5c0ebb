/* SLURM host lists such as "a1,b[02-04,7]". A list in memory is a GPtrArray of interned names,
 * so equal names are equal pointers. */
#pragma once

#include "common/base.h"

#define HOSTLIST_MAX_HOSTS 200000
#define HOSTLIST_MAX_NAME 255

/* The names in the order written; NULL for bad syntax or a list past the limits. */
GPtrArray *hostlist_expand(const char *text, GError **error);

/* At most how many names it has, found without listing them. */
double hostlist_count(const char *text);

/* A compact text that expands to the same names in the same order. */
char *hostlist_compress(const GPtrArray *hosts);

/* For people: sorted and compressed, and cut with a count where that is still long. */
char *hostlist_describe(const GPtrArray *hosts);

/* The same, interned. */
const char *say_hosts(const GPtrArray *hosts);

/* Sorts n2 before n10, and drops duplicates. */
void hostlist_sort(GPtrArray *hosts);

GPtrArray *hostlist_copy(const GPtrArray *hosts);
bool hostlist_contains(const GPtrArray *hosts, const char *host);
bool hostlist_equal(const GPtrArray *a, const GPtrArray *b);

/* Appends the name, interned. */
void hostlist_add(GPtrArray *hosts, const char *host);

/* The members of `hosts` that are not in `removed`, in their order. */
GPtrArray *hostlist_without(const GPtrArray *hosts, const GPtrArray *removed);
