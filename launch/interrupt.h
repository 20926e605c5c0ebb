/* Ctrl-C, scancel and SLURM's time limit all arrive as signals. They only raise a flag, so that
 * the command can end its children and still write its report. */
#pragma once

void interrupt_catch(void);

/* The first signal that arrived, or 0. */
int interrupt_signal(void);

/* Sleeps, but no longer than until the next signal. */
void interrupt_sleep(double seconds);
