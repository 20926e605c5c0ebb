#include "probes/harness/library.h"

#include "probes/harness/identity.h"
#include "probes/harness/log.h"

#include <dlfcn.h>
#include <mpi.h>
#include <string.h>

static const char *level_name(int level)
{
    if (level == MPI_THREAD_MULTIPLE)
        return "MPI_THREAD_MULTIPLE";
    if (level == MPI_THREAD_SERIALIZED)
        return "MPI_THREAD_SERIALIZED";
    return level == MPI_THREAD_FUNNELED ? "MPI_THREAD_FUNNELED" : "MPI_THREAD_SINGLE";
}

void library_log_init(int rank, int size, int thread_level)
{
    static char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(library, &length);
    library[strcspn(library, ",\n")] = '\0';
    Dl_info place = {0};
    dladdr((const void *)PMPI_Comm_rank, &place);

    Record record;
    log_begin(&record, REC_INIT);
    record_int(&record, "world_rank", rank);
    record_int(&record, "world_size", size);
    record_text(&record, "library", library);
    record_text(&record, "library_path", place.dli_fname);
    record_text(&record, "thread_level", level_name(thread_level));
    identity_record_cpus(&record, "cpus");
    log_write(&record);
}
