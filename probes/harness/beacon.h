/* Slow is not stuck. A rank that keeps moving while its peers may long have been waiting for it
 * says so in a small file, which a waiting rank reads before it calls the wait a hang.
 * A step whose ranks stay level never touches the file. */
#pragma once

#include <stdint.h>

void beacon_flash(void);

/* Changes with every flash of any rank of the step; 0 if there was none. */
uint64_t beacon_read(void);
