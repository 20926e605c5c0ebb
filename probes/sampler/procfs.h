/* Reading /proc. Texts are "" for whatever cannot be read. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { MAX_THREADS = 512 };

/* A formatted path, valid until the next call. */
const char *path_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* These return `text`. */
char *read_text(const char *path, char *text, size_t size);
char *read_link(const char *path, char *text, size_t size);

/* What follows `key` at the start of a line. */
const char *text_after(const char *text, const char *key);
int64_t number_after(const char *text, const char *key);

/* 0 if the file holds no number. */
int64_t read_number(const char *path);

/* `patterns` are for fnmatch, and end with NULL. */
bool matches_any(const char *const *patterns, const char *name);

typedef struct {
    char name[32];
    char state; /* 0 if it is gone */
    pid_t parent;
    double cpu_seconds;
    uint64_t started;
    int64_t resident_bytes;
} Stat;

/* Of one thread, or for a `tid` of 0 of the whole process. */
Stat stat_of(pid_t pid, pid_t tid);

/* The main thread comes first. Returns their count. */
size_t threads_of(pid_t pid, pid_t tids[MAX_THREADS]);

/* Where a thread that is off the CPU entered the kernel. */
typedef struct {
    long number; /* -1 outside a system call */
    uint64_t arguments[6];
    uint64_t sp;
    uint64_t pc;
} Syscall;

/* False if the thread runs, or if that may not be read. */
bool syscall_of(pid_t pid, pid_t tid, Syscall *call);

/* Bytes that the thread, or for a `tid` of 0 the process, has read and written. */
int64_t io_bytes_of(pid_t pid, pid_t tid);

/* Returns how many bytes could be read. */
size_t read_memory(pid_t pid, uint64_t address, void *bytes, size_t size);

/* Makes room for one more element, which is zeroed. Exits where memory runs out. */
void *grown(void *array, size_t count, size_t size);
