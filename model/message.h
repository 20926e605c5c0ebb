/* Messages whose meaning is known, and where a job's output holds them. Strings are interned. */
#pragma once

#include "common/codes.h"

/* What a message says of the job's end; etc/messages.ini explains each. */
typedef enum {
    ROLE_IGNORE,
    ROLE_CLUE,
    ROLE_WARNING,
    ROLE_RISK,
    ROLE_AFTERMATH,
    ROLE_TEARDOWN,
    ROLE_VAGUE,
    ROLE_ECHO,
    ROLE_TIMEOUT,
    ROLE_KILL,
    ROLE_EXIT,
    ROLE_ABORT,
    ROLE_CRASH,
    ROLE_CAUSE,
    ROLE_STOP,
    ROLE_VERDICT,
} Role;

typedef struct {
    const char *name;
    const char *kind; /* a finding's "cause" */
    Role role;
    Code code;           /* CODE_KNOWN_MESSAGE where it gives none */
    const char *meaning; /* NULL where it is never the cause */
    const char *fix;
    bool blames_writer;
} Message;

/* Some processes, as far as a line tells them. */
typedef struct {
    const char *hosts; /* a host list, or NULL */
    const char *ranks; /* "1-3,7", or NULL */
} Party;

typedef struct {
    const Message *message;
    int line_number;
    const char *line;
    int count;       /* 1, and the later lines of this message that were not kept */
    int last_line;   /* of those */
    int lines_after; /* that, to the end of the output */
    Party named;
    Party writer;
    bool names_too_many; /* so its lists of hosts and ranks were dropped */
} Match;

/* It tells of a process's death. */
static inline bool role_is_death(Role role)
{
    return role >= ROLE_KILL && role <= ROLE_CRASH;
}
