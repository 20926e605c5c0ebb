/* A child process that can always be ended, together with everything that it started. */
#pragma once

#include "common/base.h"

typedef enum {
    CHILD_PIPE_BOTH,  /* standard output and error come through one pipe */
    CHILD_PIPE_APART, /* each has its own */
    CHILD_INHERIT,    /* it shares the terminal and the streams of this process */
} ChildStreams;

typedef struct {
    GPid pid;
    bool exited;
    int exit_code; /* 128 plus the signal, if one ended it */
    int fds[2];
    GString *unread[2]; /* what came from standard output and error; the caller may drain them */
    GArray *spared;     /* children that this process had before */
} Child;

/* `env` may be NULL for this process's environment. */
Child *child_start(const char *const *argv, char **env, ChildStreams streams, GError **error);

/* Waits up to `seconds` for output or for the end. Returns whether the child still runs. */
bool child_poll(Child *child, double seconds);

/* Asks with `first_signal`, then with SIGTERM, then kills, within about four seconds. */
void child_stop(Child *child, int first_signal);

/* Kills whatever is left of the child and its descendants. */
void child_free(Child *child);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Child, child_free)

/* Runs a command and returns its standard output. It fails, with the command's own words, if the
 * command fails or takes longer than `seconds`; `output`, if given, gets both streams even so. */
char *child_ask(const char *const *argv, char **env, double seconds, GString *output,
                GError **error);

/* The same, with `input` on its standard input. What it starts, such as a mail's delivery, may
 * outlive it. */
bool child_feed(const char *const *argv, const char *input, double seconds, GError **error);
