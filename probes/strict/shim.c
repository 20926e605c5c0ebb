/* The library that is preloaded. It gets into launchers, shells and programs of any MPI, so it is
 * linked to none and knows no handle. Only in a program of its own MPI family does it load the
 * core; elsewhere every call passes through.
 *
 * It defines the PMPI_ names too, because those are what Fortran bindings call. */
#include "probes/strict/calls.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { MAX_MODULES = 1024 };

#define CALL_NAME(name, kind, twin, roles) "PMPI_" #name,
static const char *const names[] = {STRICT_CALLS(CALL_NAME)};

static MpiFunction *in_library[CALL_COUNT];
static MpiFunction *in_next_tool[CALL_COUNT];
static Intercept *intercept;
static _Thread_local bool inside __attribute__((tls_model("initial-exec")));

static _Thread_local bool read_clock __attribute__((tls_model("initial-exec")));

static int list_module(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    const char ***next = data;
    *(*next)++ = info->dlpi_name;
    return **next != NULL;
}

/* Python loads its MPI privately, where RTLD_NEXT does not look. */
static const char *find_library(void)
{
    const char *modules[MAX_MODULES + 1] = {[MAX_MODULES] = ""};
    const char **end = modules;
    dl_iterate_phdr(list_module, &end);
    for (const char **module = modules; module < end; module++) {
        void *handle = dlopen(**module ? *module : NULL, RTLD_LAZY | RTLD_NOLOAD);
        void *function = handle ? dlsym(handle, "PMPI_Comm_rank") : NULL;
        Dl_info place;
        if (function && dladdr(function, &place))
            return place.dli_fname;
    }
    return NULL;
}

static bool is_our_family(void *library, const char *path)
{
    bool open_mpi = dlsym(library, "ompi_mpi_comm_world");
#ifdef OPEN_MPI
    return open_mpi && path;
#else
    return !open_mpi && !strstr(path, "mpi_abi");
#endif
}

static void connect_to_library(void)
{
    const char *path = find_library();
    void *library = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL) : NULL;
    for (int id = 0; id < CALL_COUNT; id++) {
        in_library[id] = (MpiFunction *)dlsym(library ? library : RTLD_NEXT, names[id]);
        MpiFunction *tool = (MpiFunction *)dlsym(RTLD_NEXT, names[id] + 1);
        in_next_tool[id] = tool ? tool : in_library[id];
    }
    Dl_info self;
    if (!library || !is_our_family(library, path) || !dladdr((void *)connect_to_library, &self))
        return;
    char core_path[PATH_MAX];
    snprintf(core_path, sizeof core_path, "%.*s" STRICT_CORE,
             (int)(basename(self.dli_fname) - self.dli_fname), self.dli_fname);
    void *core = dlopen(core_path, RTLD_LAZY);
    intercept = core ? (Intercept *)dlsym(core, "strict_intercept") : NULL;
}

static inline int enter(CallId id, const Word *arguments, MpiFunction *const *next)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!intercept)
        pthread_once(&once, connect_to_library);
    /* Calls that the library or the core makes on the way are none of the program's. */
    if (inside || !intercept)
        return call_with(next[id], arguments);
    inside = true;
    int result = intercept(id, arguments, next, read_clock);
    read_clock = false;
    inside = false;
    return result;
}

#define ENTRY(symbol, id, next)                                                                    \
    MpiFunction entry_##symbol __asm__(#symbol);                                                   \
    int entry_##symbol(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i,     \
                       Word j, Word k, Word l)                                                     \
    {                                                                                              \
        return enter(id, (Word[]){a, b, c, d, e, f, g, h, i, j, k, l}, next);                      \
    }

#define ENTRIES(name, kind, twin, roles)                                                           \
    ENTRY(MPI_##name, CALL_##name, in_next_tool)                                                   \
    ENTRY(PMPI_##name, CALL_##name, in_library)

STRICT_CALLS(ENTRIES)

/* A loop of polls that looks at the clock may have a deadline, so it never counts as waiting.
 * Allocators ask for the time before any constructor has run, and could not bear a dlsym. */
static int (*next_clock_gettime)(clockid_t, struct timespec *);

__attribute__((constructor)) static void find_clock(void)
{
    next_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    read_clock = true;
    if (!next_clock_gettime)
        return (int)syscall(SYS_clock_gettime, clock, now);
    return next_clock_gettime(clock, now);
}

int entry_gettimeofday(struct timeval *now, void *zone) __asm__("gettimeofday");
int entry_gettimeofday(struct timeval *now, void *zone)
{
    struct timespec exact;
    if (zone)
        return (int)syscall(SYS_gettimeofday, now, zone);
    clock_gettime(CLOCK_REALTIME, &exact);
    if (now)
        *now = (struct timeval){exact.tv_sec, exact.tv_nsec / 1000};
    return 0;
}

time_t time(time_t *seconds)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (seconds)
        *seconds = now.tv_sec;
    return now.tv_sec;
}
