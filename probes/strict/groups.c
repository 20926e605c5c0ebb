#include "probes/strict/groups.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static int cache_key;
static MPI_Group world;
static Group *world_group;
static Members *all_members;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A lock of its own, since the library may call `forget` while another thread holds the other. */
static Group *all_groups;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

static uint32_t mix(uint32_t hash, uint32_t value)
{
    return (hash ^ value) * 16777619U + 1;
}

static const Members *share_members(Members *members)
{
    Members *known = all_members;
    while (known && (known->hash != members->hash || known->count != members->count ||
                     memcmp(known->ranks, members->ranks, sizeof(int) * (size_t)known->count) != 0))
        known = known->next;
    if (known) {
        free(members);
        return known;
    }
    members->next = all_members;
    return all_members = members;
}

static const Members *list_members(MPI_Comm comm, int (*get_group)(MPI_Comm, MPI_Group *))
{
    MPI_Group group;
    int count = 0;
    get_group(comm, &group);
    PMPI_Group_size(group, &count);
    Members *members = calloc(1, sizeof *members + sizeof(int) * (size_t)count);
    int *own_ranks = calloc((size_t)count, sizeof(int));
    if (!members || !own_ranks)
        abort();
    members->count = count;
    for (int i = 0; i < count; i++)
        own_ranks[i] = members->ranks[i] = i;
    if (comm != MPI_COMM_WORLD)
        PMPI_Group_translate_ranks(group, count, own_ranks, world, members->ranks);
    for (int i = 0; i < count; i++)
        members->hash = mix(members->hash, (uint32_t)members->ranks[i]);
    free(own_ranks);
    PMPI_Group_free(&group);
    return share_members(members);
}

static bool has_strangers(const Members *members)
{
    for (int i = 0; i < members->count; i++)
        if (members->ranks[i] == MPI_UNDEFINED)
            return true;
    return false;
}

static Group *describe(MPI_Comm comm)
{
    int is_inter = 0;
    PMPI_Comm_test_inter(comm, &is_inter);
    Group *group = malloc(sizeof *group);
    if (!group)
        abort();
    const Members *local = list_members(comm, PMPI_Comm_group);
    const Members *peers = is_inter ? list_members(comm, PMPI_Comm_remote_group) : local;
    *group = (Group){.id = local->hash + peers->hash, .is_inter = is_inter, .peers = peers};
    PMPI_Comm_rank(comm, &group->rank);
    group->has_strangers = has_strangers(local) || has_strangers(peers);
    pthread_mutex_lock(&list_lock);
    group->next = all_groups;
    all_groups = group;
    pthread_mutex_unlock(&list_lock);
    return group;
}

static int forget(MPI_Comm comm, int key, void *group, void *extra)
{
    (void)comm, (void)key, (void)extra;
    pthread_mutex_lock(&list_lock);
    Group **link = &all_groups;
    while (*link != group)
        link = &(*link)->next;
    *link = (*link)->next;
    pthread_mutex_unlock(&list_lock);
    free(group);
    return MPI_SUCCESS;
}

void groups_init(void)
{
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &cache_key, NULL);
    world_group = describe(MPI_COMM_WORLD);
}

Group *group_of(MPI_Comm comm)
{
    if (comm == MPI_COMM_WORLD)
        return world_group;
    if (comm == MPI_COMM_NULL)
        return NULL;
    Group *group = NULL;
    int found = 0;
    pthread_mutex_lock(&lock);
    if (PMPI_Comm_get_attr(comm, cache_key, &group, &found) == MPI_SUCCESS && !found) {
        group = describe(comm);
        PMPI_Comm_set_attr(comm, cache_key, group);
    }
    pthread_mutex_unlock(&lock);
    return group;
}

void group_note_child(Group *parent, MPI_Comm child)
{
    uint32_t birth = mix(parent->id, ++parent->children);
    Group *group = group_of(child);
    if (group)
        group->id = mix(birth, group->id);
}

void groups_record_collectives(Record *record)
{
    enum { MAX_LISTED = 256 };
    int listed = 0;
    record_open_array(record, "entered");
    pthread_mutex_lock(&list_lock);
    for (const Group *group = all_groups; group; group = group->next) {
        if (listed++ >= MAX_LISTED && group != world_group)
            continue;
        record_int(record, NULL, group->id);
        record_int(record, NULL, group->collectives);
    }
    pthread_mutex_unlock(&list_lock);
    record_close(record);
}
