#include "probes/bcast/resources.h"

#include "common/records.h"
#include "probes/harness/identity.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

static int64_t count_descriptors(void)
{
    DIR *listing = opendir("/proc/self/fd");
    int64_t count = 0;
    while (listing && readdir(listing))
        count++;
    if (listing)
        closedir(listing);
    return count;
}

/* Shared memory counts by its mappings' size: its pages come in slowly even where none leaks. */
static void read_mappings(int64_t held[HELD_KINDS])
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL;
    size_t room = 0;
    while (maps && getline(&line, &room, maps) > 0) {
        char *rest = NULL;
        uint64_t from = strtoull(line, &rest, 16);
        uint64_t to = strtoull(rest + 1, &rest, 16);
        held[HELD_MAPPINGS]++;
        if (strlen(rest) > 4 && rest[4] == 's')
            held[HELD_SHARED] += (int64_t)(to - from);
    }
    free(line);
    if (maps)
        fclose(maps);
}

static int64_t status_number(const char *status, const char *name)
{
    const char *at = strstr(status, name);
    return at ? strtoll(at + strlen(name), NULL, 10) : 0;
}

static void record_all(Record *record, const char *key, const int64_t values[HELD_KINDS])
{
    record_open_array(record, key);
    for (Resource kind = 0; kind < HELD_KINDS; kind++)
        record_int(record, NULL, values[kind]);
    record_close(record);
}

void resources_record(Record *record, const char *key)
{
    char status[8192];
    read_small_file("/proc/self/status", status, sizeof status);
    int64_t held[HELD_KINDS] = {
        [HELD_DESCRIPTORS] = count_descriptors(),
        [HELD_THREADS] = status_number(status, "\nThreads:"),
        [HELD_LOCKED] =
            1024 * (status_number(status, "\nVmLck:") + status_number(status, "\nVmPin:")),
    };
    read_mappings(held);
    record_all(record, key, held);
}

static int64_t soft_limit(unsigned resource)
{
    struct rlimit limit;
    bool has_one = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    return has_one ? (int64_t)limit.rlim_cur : 0;
}

void resources_record_limits(Record *record, const char *key)
{
    char text[32];
    struct statvfs shm = {0};
    statvfs("/dev/shm", &shm);
    read_small_file("/proc/sys/vm/max_map_count", text, sizeof text);
    const int64_t limits[HELD_KINDS] = {
        [HELD_DESCRIPTORS] = soft_limit(RLIMIT_NOFILE),
        [HELD_MAPPINGS] = strtoll(text, NULL, 10),
        [HELD_THREADS] = soft_limit(RLIMIT_NPROC),
        [HELD_LOCKED] = soft_limit(RLIMIT_MEMLOCK),
        [HELD_SHARED] = (int64_t)(shm.f_blocks * shm.f_frsize),
    };
    record_all(record, key, limits);
}
