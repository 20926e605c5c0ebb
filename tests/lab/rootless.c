/* Preloaded into the daemons of an unprivileged lab, whose one user has no groups to set. */
#include <sys/types.h>

int setgroups(size_t count, const gid_t *groups)
{
    return 0;
}

int initgroups(const char *user, gid_t group)
{
    return 0;
}
