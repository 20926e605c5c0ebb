#include "probes/harness/agree.h"
#include "probes/harness/identity.h"
#include "probes/harness/probe.h"
#include "probes/harness/watchdog.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int granted_level;

void probe_mpi_error(int code)
{
    static _Thread_local char text[MPI_MAX_ERROR_STRING];
    int length = 0;
    if (MPI_Error_string(code, text, &length) != MPI_SUCCESS)
        snprintf(text, sizeof text, "error code %d", code);
    watchdog_abort(STOP_MPI_ERROR, text);
}

static const char *level_name(int level)
{
    if (level == MPI_THREAD_MULTIPLE)
        return "MPI_THREAD_MULTIPLE";
    if (level == MPI_THREAD_SERIALIZED)
        return "MPI_THREAD_SERIALIZED";
    return level == MPI_THREAD_FUNNELED ? "MPI_THREAD_FUNNELED" : "MPI_THREAD_SINGLE";
}

static void log_init(int rank, int size)
{
    static char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    CALL(MPI_Get_library_version, library, &length);
    library[strcspn(library, ",\n")] = '\0';
    Dl_info place = {0};
    dladdr((const void *)PMPI_Init, &place);

    Record record;
    log_begin(&record, REC_INIT);
    record_int(&record, "world_rank", rank);
    record_int(&record, "world_size", size);
    record_text(&record, "library", library);
    record_text(&record, "library_path", place.dli_fname);
    record_text(&record, "thread_level", level_name(granted_level));
    identity_record_cpus(&record, "cpus");
    log_write(&record);
}

/* Returns whether the world is the one that was planned. */
static bool start_mpi(int *argc, char ***argv)
{
    progress_phase(PHASE_INIT, false);
    if (probe.before_init)
        probe.before_init();
    CALL(MPI_Init_thread, argc, argv,
         probe.thread_multiple ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &granted_level);
    watchdog_claim_signals();
    CALL(MPI_Comm_set_errhandler, MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    CALL(MPI_Comm_set_errhandler, MPI_COMM_SELF, MPI_ERRORS_RETURN);
    int rank = 0;
    int size = 0;
    CALL(MPI_Comm_rank, MPI_COMM_WORLD, &rank);
    CALL(MPI_Comm_size, MPI_COMM_WORLD, &size);
    log_init(rank, size);
    if (job.rank == 0) {
        char line[64];
        snprintf(line, sizeof line, PULSE_WORLD " %d", size);
        log_pulse(line);
    }
    return size == job.ranks && rank == job.rank;
}

int main(int argc, char **argv)
{
    process_start(argv, probe.name, (const void *)PMPI_Init, probe.last_words);
    bool as_planned = start_mpi(&argc, &argv);
    if (as_planned) {
        probe.run();
        progress_phase("wind-down", false);
        agree_meet();
    }
    progress_phase(PHASE_FINALIZE, false);
    progress_call("MPI_Finalize", NO_PEER, 0);
    if (MPI_Finalize() != MPI_SUCCESS)
        watchdog_abort(STOP_MPI_ERROR, "MPI_Finalize returned an error");
    if (as_planned && probe.after_finalize)
        probe.after_finalize();
    process_finish();
    return 0;
}
