#include "probes/bcast/sizes.h"

#include "probes/bcast/soak.h"
#include "probes/harness/agree.h"
#include "probes/harness/pattern.h"
#include "probes/harness/watchdog.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>

/* The library may need as much again for itself. */
#define SHARE_OF_MEMORY 0.4

enum { LARGEST_POWER = 30, GUARD_BYTES = 64, GUARD = 0xa5, MAPPINGS_PER_SIZE = 2 };

static int power;
static int pass;
static int64_t calls;
static size_t largest;
static double owed_seconds; /* negative after a size that took longer than was its due */

/* Either side of the power of two, where libraries change their algorithm, and in between. */
static size_t choose_bytes(void)
{
    size_t base = (size_t)1 << power;
    const size_t choices[] = {base + 1, base, base - 1, base + pattern_mix((uint64_t)calls) % base};
    return choices[(pass + power) % COUNT_OF(choices)];
}

static void broadcast_in_new_mapping(size_t bytes)
{
    static void *place;
    int root = (int)(calls / MAPPINGS_PER_SIZE % job.ranks);
    bool blocking = pass % 3 != 1;
    size_t window = pattern_window((uint64_t)++calls);
    unsigned char *buffer = mmap(place, bytes + GUARD_BYTES, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer == MAP_FAILED)
        watchdog_abort(STOP_EXIT, "out of memory; raise the job's or lower memory_per_node");
    place = buffer;
    madvise(buffer, bytes, MADV_HUGEPAGE); /* only to save time */
    if (job.rank == root)
        pattern_fill(buffer, window, bytes);
    memset(buffer + bytes, GUARD, GUARD_BYTES);

    progress_iteration(calls);
    MPI_Request request = MPI_REQUEST_NULL;
    if (blocking) {
        CALL_WITH(root, (int64_t)bytes, MPI_Bcast, buffer, (int)bytes, MPI_BYTE, root,
                  MPI_COMM_WORLD);
    } else {
        CALL_WITH(root, (int64_t)bytes, MPI_Ibcast, buffer, (int)bytes, MPI_BYTE, root,
                  MPI_COMM_WORLD, &request);
        await_request(&request, WAIT_BUSY);
    }
    pattern_check(buffer, window, bytes, root);
    for (size_t at = bytes; at < bytes + GUARD_BYTES; at++)
        if (!pattern_expect("a changed byte past the buffer", buffer[at], GUARD, root))
            break;
    munmap(buffer, bytes + GUARD_BYTES);
}

void sizes_run(double seconds)
{
    if (calls)
        progress_phase_again(STRESS_SIZES "buffers mapped anew", true);
    else
        progress_phase(STRESS_SIZES "buffers mapped anew", true);
    double most_bytes = SHARE_OF_MEMORY * soak.memory;
    for (owed_seconds += seconds; owed_seconds > 0;) {
        double began = soak.elapsed;
        size_t bytes = (size_t)fmin((double)choose_bytes(), most_bytes);
        for (int i = 0; i < MAPPINGS_PER_SIZE; i++)
            broadcast_in_new_mapping(bytes);
        soak_meet(0, true);
        double took = soak.elapsed - began;
        owed_seconds -= took;
        largest = bytes > largest ? bytes : largest;

        /* The next takes twice as long, and must look neither like a hang nor like the soak. */
        bool has_time = 2 * took < fmin(job.stall / 8, job.duration / 12);
        if (++power > LARGEST_POWER - 1 || ldexp(1, power) > most_bytes || !has_time) {
            power = 0;
            pass++;
        }
    }
}

void sizes_log(void)
{
    if (job.rank > 0 || !calls)
        return;
    Record record;
    log_begin(&record, "sizes");
    record_int(&record, "calls", calls);
    record_int(&record, "largest", (int64_t)largest);
    record_int(&record, "cap",
               (int64_t)fmin(SHARE_OF_MEMORY * soak.memory, ldexp(1, LARGEST_POWER)));
    log_write(&record);
}
