/* Times in which this rank itself did not run. Waiting for a peer looks the same from inside a
 * blocking call, so only work that needs no peer, and time spent asleep, are counted. */
#pragma once

/* Fixed work between collectives, for about that long. All ranks call it. */
void pauses_watch(double seconds);

/* Seconds so far in which the calling thread was neither on a CPU nor waiting for one. */
double pauses_time_asleep(void);

/* Seconds so far in which it was waiting for a CPU. */
double pauses_time_queued(void);

/* A pause that has just ended. Only the longest are kept. */
void pauses_note(double seconds);

/* `seconds` is for how long they were looked for. */
void pauses_log(double seconds);
