/* Makes a run's id follow from SIMULATED_SEED, and with it the pairs that the run samples. With
 * SIMULATED_CLOCK, the command's clock also gains the time that simulated steps would have taken.
 */
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

uint32_t g_random_int(void)
{
    const char *seed = getenv("SIMULATED_SEED");
    return (uint32_t)strtoul(seed ? seed : "0", NULL, 10) * 2654435761U;
}

/* The steps since the last look ran side by side, so the longest counts. */
static double take_durations(const char *path)
{
    FILE *file = fopen(path, "re");
    double longest = 0;
    for (char line[64]; file && fgets(line, sizeof line, file);)
        longest = strtod(line, NULL) > longest ? strtod(line, NULL) : longest;
    if (file) {
        fclose(file);
        remove(path);
    }
    return longest;
}

/* It leaps only while no step runs, which would otherwise seem overdue. */
int64_t g_get_monotonic_time(void)
{
    static double gained;
    const char *path = getenv("SIMULATED_CLOCK");
    int saved = errno;
    siginfo_t child;
    if (path && strcmp(program_invocation_short_name, "mpidiag") == 0 &&
        waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0)
        gained += take_durations(path);
    errno = saved;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000 + (int64_t)(gained * 1e6);
}
