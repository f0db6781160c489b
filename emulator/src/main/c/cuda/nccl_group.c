/* A thread's group, and the launch of its jobs: on that thread if they block, and otherwise behind its back. */
#include <stdlib.h>

#include "communicator.h"

#define ALWAYS_APART_VERSION 22300
#define POLL_COLLECTS_VERSION 22600

struct nccl_launch {
    communicator *first;
    const char *function;
    bool blocking;
    int running; /* the jobs, and one for the caller until it has started them all */
    int result;
};

static _Thread_local struct {
    int depth, error;
    bool excused;
    communicator *members, *endings;
} group;

#define FOR_EACH(comm, first) \
    for (communicator *comm = first, *next; comm && (next = comm->next_in_group, 1); comm = next)

static void wake(const communicator *comm) { pthread_cond_broadcast(&comm->context->device->progress); }

/* Gathering */

void nccl_group_start(void) {
    group.depth++;
    group.excused = false;
}

void nccl_group_excuse_stray_end(void) { group.excused = true; }

bool nccl_group_is_explicit(void) { return group.depth > 1; }

static void check_alone_on_device(const communicator *comm) {
    for (const communicator *other = nccl_communicators; other && !comm->shares_device; other = other->next) {
        if (other->context != comm->context || !other->user || other->user == &group || other->job != NCCL_WORK)
            continue;
        emu_violation(EMU_RULE_THREAD_SAFETY,
                      "another thread is issuing work on this device, with another communicator");
        return;
    }
}

int nccl_group_add(communicator *comm, nccl_job job) {
    if (comm->finalized) return emu_refuse(ncclInvalidArgument, "the communicator is finalized");
    if (comm->user && comm->user != &group)
        return emu_refuse(ncclInvalidUsage, "another thread is using the communicator");
    if (group.members && group.members->job != job)
        return emu_refuse(ncclInvalidUsage, "a group cannot mix init, communication and finalize");
    if (group.members && group.members->blocking != comm->blocking)
        return emu_refuse(ncclInvalidArgument, "a group cannot mix blocking and non-blocking communicators");
    if (comm->user) return 0;
    if (job == NCCL_WORK) check_alone_on_device(comm);
    comm->user = &group;
    comm->job = job;
    comm->next_in_group = NULL;
    communicator **link = &group.members;
    while (*link) link = &(*link)->next_in_group;
    *link = comm;
    return 0;
}

void nccl_group_add_ending(communicator *comm) {
    communicator **link = &group.endings;
    while (*link) link = &(*link)->next_to_end;
    *link = comm;
}

/* Launching */

/* A rejected argument spares a blocking communicator. The library makes it the lasting state of any other. */
static void conclude(communicator *comm, int result) {
    if (!comm->failure && (!comm->blocking || result != ncclInvalidArgument)) comm->failure = result;
    nccl_plan_drop_work(&comm->plan);
    if (!comm->polls_left) nccl_plan_drop_streams(&comm->plan);
    comm->launch = NULL;
    wake(comm);
}

/* The last one queues the work of all, in the order of the calls. */
static void end_job(nccl_launch *launch) {
    if (--launch->running > 0) return;
    FOR_EACH(comm, launch->first) launch->result = launch->result ?: nccl_plan_submit(comm);
    if (launch->result) nccl_publish_error();
    FOR_EACH(comm, launch->first) conclude(comm, launch->result);
    if (!launch->blocking) free(launch);
}

static void run_job(communicator *comm) {
    int (*const JOBS[])(communicator *) = {
        [NCCL_INIT] = nccl_join, [NCCL_WORK] = nccl_plan_link, [NCCL_FINALIZE] = nccl_finalize};
    int result = JOBS[comm->job](comm);
    if (result) nccl_publish_error();
    comm->launch->result = comm->launch->result ?: result;
    end_job(comm->launch);
}

static void *run_job_apart(void *argument) {
    communicator *comm = argument;
    emu_lock();
    emu_act_for(comm->launch->function, comm->context->device->index);
    run_job(comm);
    emu_unlock();
    return NULL;
}

static void keep_job_in_thread(communicator *first, bool blocking) {
    if (nccl_release() >= POLL_COLLECTS_VERSION) return;
    for (const communicator *other = nccl_communicators; other; other = other->next) {
        if (other->starter == &group && !other->failure && !other->aborted)
            emu_violation(EMU_RULE_THREAD_SAFETY,
                          "this overwrites the thread's last job, whose communicator has not been used since");
    }
    FOR_EACH(comm, first) comm->starter = blocking ? NULL : &group;
}

void nccl_collect_job(communicator *comm) {
    if (comm->starter && comm->starter != &group && !comm->failure)
        emu_violation(EMU_RULE_THREAD_SAFETY,
                      "the communicator's last job is in the state of another thread, which may have ended");
    comm->starter = NULL;
}

/* An old release starts no thread for work that has nothing to connect. */
static bool runs_on_this_thread(communicator *first) {
    bool linked = first->job == NCCL_WORK && nccl_release() < ALWAYS_APART_VERSION;
    FOR_EACH(comm, first) linked = linked && nccl_plan_is_linked(comm);
    return first->blocking || linked;
}

static int launch_jobs(communicator *first) {
    bool blocking = runs_on_this_thread(first);
    if (!blocking) emu_note("startsThread=1");
    keep_job_in_thread(first, blocking);
    nccl_launch *launch = emu_new(sizeof *launch);
    *launch = (nccl_launch){first, emu_function(), blocking, .running = 1};
    FOR_EACH(comm, first) {
        comm->launch = launch;
        launch->running++;
        if (blocking) continue;
        comm->polls_left = 2;
        nccl_plan_mark_launching(&comm->plan, 1);
    }
    FOR_EACH(comm, first) {
        bool alone = blocking && !first->next_in_group;
        if (alone || (comm->job == NCCL_WORK && nccl_plan_is_linked(comm))) run_job(comm);
        else emu_spawn(run_job_apart, comm);
    }
    end_job(launch);
    if (!blocking) return ncclInProgress;
    while (first->launch) emu_wait(&first->context->device->progress, EMU_NEVER);
    int result = launch->result;
    free(launch);
    return result;
}

static int run_members(communicator *first, int result) {
    /* Without this the process-wide lock would put racing calls in order, and hide the race. */
    emu_pause(emu_settings.delay / 10);
    bool idle = first->job == NCCL_WORK;
    FOR_EACH(comm, first) {
        result = result ?: nccl_plan_complete(comm);
        idle &= !comm->plan.tasks;
    }
    if (!result && !idle) return launch_jobs(first);
    FOR_EACH(comm, first) conclude(comm, result);
    return result;
}

static void let_go(communicator *comm) {
    comm->user = NULL;
    wake(comm);
}

int nccl_group_end(int result) {
    group.error = group.error ?: result;
    if (--group.depth > 0) return result;
    communicator *members = group.members;
    result = group.error;
    group.members = NULL;
    group.error = 0;
    if (members) result = run_members(members, result);
    FOR_EACH(comm, members) let_go(comm);
    for (communicator *comm; (comm = group.endings); nccl_free(comm)) group.endings = comm->next_to_end;
    return result;
}

int nccl_poll(communicator *comm) {
    if (comm->launch && !comm->launch->blocking) return ncclInProgress;
    if (comm->polls_left) {
        if (--comm->polls_left > 0) return ncclInProgress;
        nccl_plan_mark_launching(&comm->plan, -1);
        nccl_plan_drop_streams(&comm->plan);
    }
    return comm->failure;
}

static void interrupt(communicator *comm) {
    comm->aborted = true;
    if (comm->group) emu_group_leave(comm->group);
    emu_tasks_hasten(comm);
    wake(comm);
}

void nccl_interrupt(communicator *comm) {
    if (!comm->launch) interrupt(comm);
    else FOR_EACH(other, comm->launch->first) interrupt(other);
}

static int start(void) {
    nccl_group_start();
    return 0;
}

ncclResult_t ncclGroupStart(void) {
    emu_enter(__func__);
    return NCCL_RUN(NULL, start());
}

/* The group ends even if a fault is injected here. */
ncclResult_t ncclGroupEnd(void) {
    emu_enter(__func__);
    if (group.depth == 0)
        return NCCL_RUN(NULL, (group.excused ? emu_fail : emu_refuse)(ncclInvalidUsage, "there is no open group"));
    return nccl_leave(nccl_group_end(nccl_inject(group.members ? group.members->handle : NULL)));
}
