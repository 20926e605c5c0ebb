/* The checks of attribute caching, written against either generation of its names. */
#pragma once

#include "probes/harness/probe.h"

typedef int CopyFunction(MPI_Comm, int key, void *extra, void *value, void *copy, int *flag);
typedef int DeleteFunction(MPI_Comm, int key, void *value, void *extra);

enum { CREATE_KEY, FREE_KEY, SET, GET, DELETE, API_CALLS };

typedef struct {
    const char *title;
    const char *names[API_CALLS];
    void *functions[API_CALLS];
} Api;

typedef struct {
    const char *name;
    void (*run)(void);
    bool required; /* by the standard; otherwise the check only describes the library */
} Check;

/* The names under test. */
extern const Api *api;

/* Ends with a NULL name. */
extern const Check checks[];

/* Logs `attr-callback` unless the two are equal. */
void expect(const char *what, long actual, long expected);

void log_property(const char *name, const char *value);

/* Sets attributes for MPI_Finalize to delete; then, after it, judges what it did. */
void prepare_for_finalize(void);
void check_finalize(void);
