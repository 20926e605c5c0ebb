#include "probes/sampler/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

const char *path_of(const char *format, ...)
{
    static char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return path;
}

char *read_text(const char *path, char *text, size_t size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);
    if (fd >= 0)
        close(fd);
    length -= length > 0 && text[length - 1] == '\n';
    text[length > 0 ? length : 0] = '\0';
    return text;
}

char *read_link(const char *path, char *text, size_t size)
{
    ssize_t length = readlink(path, text, size - 1);
    text[length > 0 ? length : 0] = '\0';
    return text;
}

const char *text_after(const char *text, const char *key)
{
    for (const char *at = text; (at = strstr(at, key)); at++)
        if (at == text || at[-1] == '\n')
            return at + strlen(key) + strspn(at + strlen(key), " \t");
    return "";
}

int64_t number_after(const char *text, const char *key)
{
    return strtoll(text_after(text, key), NULL, 10);
}

int64_t read_number(const char *path)
{
    char text[32];
    return strtoll(read_text(path, text, sizeof text), NULL, 10);
}

bool matches_any(const char *const *patterns, const char *name)
{
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns;
}

static const char *task_file(pid_t pid, pid_t tid, const char *name)
{
    return tid ? path_of("/proc/%d/task/%d/%s", pid, tid, name) : path_of("/proc/%d/%s", pid, name);
}

Stat stat_of(pid_t pid, pid_t tid)
{
    enum { PARENT = 4, USER_TICKS = 14, SYSTEM_TICKS = 15, STARTED = 22, RESIDENT = 24 };
    char text[1024];
    Stat stat = {0};
    const char *name = strchr(read_text(task_file(pid, tid, "stat"), text, sizeof text), '(');
    char *at = strrchr(text, ')');
    if (!name || !at || strlen(at) < 4)
        return stat;
    snprintf(stat.name, sizeof stat.name, "%.*s", (int)(at - name - 1), name + 1);
    stat.state = at[2];
    uint64_t fields[RESIDENT + 1];
    at += 3;
    for (int i = PARENT; i <= RESIDENT; i++)
        fields[i] = strtoull(at, &at, 10);
    stat.parent = (pid_t)fields[PARENT];
    stat.cpu_seconds =
        (double)(fields[USER_TICKS] + fields[SYSTEM_TICKS]) / (double)sysconf(_SC_CLK_TCK);
    stat.started = fields[STARTED];
    stat.resident_bytes = (int64_t)fields[RESIDENT] * sysconf(_SC_PAGESIZE);
    return stat;
}

size_t threads_of(pid_t pid, pid_t tids[MAX_THREADS])
{
    size_t count = 0;
    tids[count++] = pid;
    DIR *tasks = opendir(path_of("/proc/%d/task", pid));
    for (struct dirent *entry; tasks && count < MAX_THREADS && (entry = readdir(tasks));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (tid > 0 && tid != pid)
            tids[count++] = tid;
    }
    if (tasks)
        closedir(tasks);
    return count;
}

bool syscall_of(pid_t pid, pid_t tid, Syscall *call)
{
    char text[256];
    char *at = NULL;
    *call = (Syscall){
        .number = strtol(read_text(task_file(pid, tid, "syscall"), text, sizeof text), &at, 10)};
    if (at == text) {
        call->number = -1;
        return false;
    }
    for (size_t i = 0; call->number >= 0 && i < LENGTH(call->arguments); i++)
        call->arguments[i] = strtoull(at, &at, 16);
    call->sp = strtoull(at, &at, 16);
    call->pc = strtoull(at, &at, 16);
    return call->pc;
}

int64_t io_bytes_of(pid_t pid, pid_t tid)
{
    char text[512];
    read_text(task_file(pid, tid, "io"), text, sizeof text);
    return number_after(text, "rchar:") + number_after(text, "wchar:");
}

size_t read_memory(pid_t pid, uint64_t address, void *bytes, size_t size)
{
    struct iovec here = {bytes, size};
    struct iovec there = {(void *)(uintptr_t)address, size};
    ssize_t count = process_vm_readv(pid, &here, 1, &there, 1, 0);
    return count > 0 ? (size_t)count : 0;
}

void *grown(void *array, size_t count, size_t size)
{
    bool full = (count & (count - 1)) == 0;
    char *larger = full ? realloc(array, (count ? 2 * count : 1) * size) : array;
    if (!larger)
        _exit(EXIT_FAILURE);
    memset(larger + count * size, 0, size);
    return larger;
}
