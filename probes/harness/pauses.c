#include "probes/harness/pauses.h"

#include "probes/harness/agree.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* Long beside a collective, so that nearly every pause falls into a rank's own work. */
#define WORK_SECONDS 0.25
#define SHORTEST_PAUSE 2e-4

enum { KEPT_PAUSES = 32, OCTAVES = 32 };

static struct {
    double at;
    double seconds;
} kept[KEPT_PAUSES];

static double first_at;
static double seconds_by_octave[OCTAVES];

static int octave_of(double seconds)
{
    int octave = 0;
    while (octave < OCTAVES - 1 && seconds >= SHORTEST_PAUSE * (2U << octave))
        octave++;
    return octave;
}

static int shortest_kept(void)
{
    int shortest = 0;
    for (int i = 1; i < KEPT_PAUSES; i++)
        shortest = kept[i].seconds < kept[shortest].seconds ? i : shortest;
    return shortest;
}

void pauses_note(double seconds)
{
    int shortest = shortest_kept();
    seconds_by_octave[octave_of(seconds)] += seconds;
    /* Of pauses that are much alike the first ones stay, since a run of them shows their period. */
    if (seconds <= 1.5 * kept[shortest].seconds)
        return;
    double began = clock_now() - seconds;
    first_at = first_at > 0 ? first_at : began;
    kept[shortest].at = began - first_at;
    kept[shortest].seconds = seconds;
}

static void work(void)
{
    progress_call("fixed work", NO_PEER, 0);
    for (double before = clock_now(), until = before + WORK_SECONDS; before < until;) {
        double now = clock_now();
        if (now - before > SHORTEST_PAUSE)
            pauses_note(now - before);
        before = now;
        progress_tick();
    }
}

void pauses_watch(double seconds)
{
    progress_phase("fixed work", true);
    double began = clock_now();
    double elapsed = 0;
    while (elapsed < seconds) {
        work();
        elapsed = clock_now() - began;
        agree_max(&elapsed, 1, WAIT_BUSY);
    }
}

double pauses_time_queued(void)
{
    static int fd = -2;
    if (fd == -2)
        fd = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    char text[96] = "";
    char *queued = text;
    if (pread(fd, text, sizeof text - 1, 0) <= 0)
        return 0;
    strtod(text, &queued);
    return strtod(queued, NULL) * 1e-9;
}

double pauses_time_asleep(void)
{
    double queued = pauses_time_queued();
    return queued > 0 ? clock_now() - clock_read(CLOCK_THREAD_CPUTIME_ID) - queued : 0;
}

void pauses_log(double seconds)
{
    Record record;
    log_begin(&record, "pauses");
    record_real(&record, "seconds", seconds);
    double all = 0;
    for (int i = octave_of(kept[shortest_kept()].seconds); i < OCTAVES; i++)
        all += seconds_by_octave[i];
    record_real(&record, "all_alike_s", all);
    record_open_array(&record, "at");
    for (int i = 0; i < KEPT_PAUSES && kept[i].seconds > 0; i++)
        record_real(&record, NULL, kept[i].at);
    record_close(&record);
    record_open_array(&record, "lengths");
    for (int i = 0; i < KEPT_PAUSES && kept[i].seconds > 0; i++)
        record_real(&record, NULL, kept[i].seconds);
    record_close(&record);
    log_write(&record);
}
