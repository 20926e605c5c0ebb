/* What this process has moved over TCP, whichever library opened the sockets. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t bytes; /* sent and acknowledged */
    int64_t segments;
    int64_t retransmits;
} Traffic;

Traffic traffic_of_socket(int fd);
Traffic traffic_of_process(void);
