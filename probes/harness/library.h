/* What a process says of its MPI library. */
#pragma once

/* Writes REC_INIT. */
void library_log_init(int rank, int size, int thread_level);
