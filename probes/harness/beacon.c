#include "probes/harness/beacon.h"

#include "probes/harness/clock.h"
#include "probes/harness/job.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* Opened anew each time: NFS shows other hosts' writes only from close to open. */
static int beacon_open(int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/.moving", job.dir);
    return open(path, flags | O_CLOEXEC, 0666);
}

void beacon_flash(void)
{
    uint64_t stamp = clock_ns();
    int fd = beacon_open(O_WRONLY | O_CREAT);
    if (fd >= 0) {
        (void)!write(fd, &stamp, sizeof stamp);
        close(fd);
    }
}

uint64_t beacon_read(void)
{
    uint64_t stamp = 0;
    int fd = beacon_open(O_RDONLY);
    if (fd >= 0) {
        (void)!read(fd, &stamp, sizeof stamp);
        close(fd);
    }
    return stamp;
}
