#include "launch/child.h"

#include "common/rundir.h"

#include <glib-unix.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { MAX_UNREAD_BYTES = 64 << 20 };

static GArray *children_of_this_process(void)
{
    GArray *children = g_array_new(FALSE, FALSE, sizeof(GPid));
    siginfo_t unused;
    if (waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) != 0)
        return children;
    g_autoptr(GPtrArray) names = rundir_list("/proc", "");
    FOR_EACH (char, name, names) {
        g_autofree char *path = g_strdup_printf("/proc/%s/stat", name);
        g_autofree char *status = NULL;
        if (!g_ascii_isdigit(name[0]) || !g_file_get_contents(path, &status, NULL, NULL))
            continue;
        const char *after_name = strrchr(status, ')');
        GPid pid = (GPid)strtol(name, NULL, 10);
        if (after_name && strtol(after_name + 3, NULL, 10) == getpid())
            g_array_append_val(children, pid);
    }
    return children;
}

static void prepare_child(gpointer data)
{
    ChildStreams streams = (ChildStreams)GPOINTER_TO_INT(data);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    /* In a group of its own, Ctrl-C reaches only us, and we end it in good order. */
    if (streams != CHILD_INHERIT)
        setpgid(0, 0);
    if (streams == CHILD_PIPE_BOTH)
        dup2(STDOUT_FILENO, STDERR_FILENO);
}

Child *child_start(const char *const *argv, char **env, ChildStreams streams, GError **error)
{
    /* Orphaned descendants become our children, so that child_free finds them. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    g_autoptr(Child) child = g_new0(Child, 1);
    child->spared = children_of_this_process();
    for (int i = 0; i < 2; i++) {
        child->fds[i] = -1;
        child->unread[i] = g_string_new(NULL);
    }
    GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                        (streams == CHILD_INHERIT ? G_SPAWN_CHILD_INHERITS_STDIN : 0);
    if (!g_spawn_async_with_pipes(NULL, (char **)argv, env, flags, prepare_child,
                                  GINT_TO_POINTER(streams), &child->pid, NULL,
                                  streams == CHILD_INHERIT ? NULL : &child->fds[0],
                                  streams == CHILD_PIPE_APART ? &child->fds[1] : NULL, error))
        return NULL;
    return g_steal_pointer(&child);
}

static bool read_pipes(Child *child, double seconds)
{
    struct pollfd pipes[] = {{child->fds[0], POLLIN, 0}, {child->fds[1], POLLIN, 0}};
    if (poll(pipes, 2, (int)(seconds * 1000)) <= 0)
        return false;
    for (int i = 0; i < 2; i++) {
        char bytes[65536];
        ssize_t count = pipes[i].revents ? read(child->fds[i], bytes, sizeof bytes) : -1;
        if (count > 0 && child->unread[i]->len < MAX_UNREAD_BYTES)
            g_string_append_len(child->unread[i], bytes, count);
        if (count == 0) {
            close(child->fds[i]);
            child->fds[i] = -1;
        }
    }
    return true;
}

bool child_poll(Child *child, double seconds)
{
    int status = 0;
    bool pipes_closed = child->fds[0] < 0 && child->fds[1] < 0;
    if (!child->exited)
        read_pipes(child, pipes_closed ? MIN(seconds, 0.005) : seconds);
    if (!child->exited && waitpid(child->pid, &status, WNOHANG) == child->pid) {
        child->exited = true;
        child->exit_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        for (int reads = 0; reads < 64 && read_pipes(child, 0); reads++)
            ;
    }
    return !child->exited;
}

static void signal_and_wait(Child *child, int number, double seconds)
{
    if (child->exited)
        return;
    kill(child->pid, number);
    kill(child->pid, SIGCONT);
    for (double until = seconds_now() + seconds; seconds_now() < until && child_poll(child, 0.05);)
        ;
}

void child_stop(Child *child, int first_signal)
{
    signal_and_wait(child, first_signal, 1.5);
    signal_and_wait(child, SIGTERM, 1.5);
    signal_and_wait(child, SIGKILL, 1);
}

static bool kill_strays(const GArray *spared)
{
    g_autoptr(GArray) children = children_of_this_process();
    bool found = false;
    for (guint i = 0; i < children->len; i++) {
        GPid pid = g_array_index(children, GPid, i);
        bool stray = true;
        for (guint j = 0; j < spared->len; j++)
            stray &= g_array_index(spared, GPid, j) != pid;
        if (stray) {
            kill(pid, SIGKILL);
            waitpid(pid, NULL, WNOHANG);
        }
        found |= stray;
    }
    return found;
}

void child_free(Child *child)
{
    /* Bounded, because a process that waits for a dead file server cannot be killed. */
    for (double until = seconds_now() + 2; kill_strays(child->spared) && seconds_now() < until;)
        g_usleep(5000);
    for (int i = 0; i < 2; i++) {
        if (child->fds[i] >= 0)
            close(child->fds[i]);
        g_string_free(child->unread[i], TRUE);
    }
    g_array_unref(child->spared);
    g_free(child);
}

char *child_ask(const char *const *argv, char **env, double seconds, GString *output,
                GError **error)
{
    g_autoptr(Child) child = child_start(argv, env, CHILD_PIPE_APART, error);
    if (!child)
        return NULL;
    for (double until = seconds_now() + seconds; child_poll(child, 0.1) && seconds_now() < until;)
        ;
    bool answered = child->exited;
    signal_and_wait(child, SIGTERM, 0.5);
    if (output)
        g_string_append_printf(output, "%s%s", child->unread[0]->str, child->unread[1]->str);
    if (answered && child->exit_code == 0)
        return g_strdup(child->unread[0]->str);
    if (answered)
        g_set_error(error, MPIDIAG_ERROR, 0, "%s failed: %s", argv[0],
                    g_strstrip(child->unread[1]->str));
    else
        g_set_error(error, MPIDIAG_ERROR, 0, "%s gave no answer within %.0f s", argv[0], seconds);
    return NULL;
}

static void read_from(gpointer fd)
{
    dup2(GPOINTER_TO_INT(fd), STDIN_FILENO);
}

bool child_feed(const char *const *argv, const char *input, double seconds, GError **error)
{
    FILE *file = tmpfile();
    Child child = {.fds = {-1, -1}};
    bool started = (file && fputs(input, file) >= 0 && fseek(file, 0, SEEK_SET) == 0) ||
                   FAIL(error, "cannot write a temporary file");
    started = started && g_spawn_async(NULL, (char **)argv, NULL,
                                       G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, read_from,
                                       GINT_TO_POINTER(fileno(file)), &child.pid, error);
    if (file)
        fclose(file);
    if (!started)
        return false;
    for (double until = seconds_now() + seconds; child_poll(&child, 0.1) && seconds_now() < until;)
        ;
    child_stop(&child, SIGTERM);
    return (child.exited && child.exit_code == 0) ||
           FAIL(error, "%s ended with status %d", argv[0], child.exit_code);
}
