/* Floods rank 0, which is inside MPI and takes in nothing, from one sender and from all. A library
 * may abort, so this has a launch of its own. */
#pragma once

void flood_run(void);

/* Last words: how far the flood in progress had come. */
void flood_log_abort(void);
