/* Broadcasts of every order of size, up to what the memory cap allows. Each is in a buffer that was
 * just mapped, where another was unmapped: that is where caches of registrations go stale. */
#pragma once

/* Goes on from the size at which it last stopped. */
void sizes_run(double seconds);

void sizes_log(void);
