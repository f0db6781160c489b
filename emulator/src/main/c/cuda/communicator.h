/*
 * What the parts of libnccl share.
 *
 * Every call that may block or queue work only gives its communicator a job, and adds it to the thread's group. The
 * group's end does the jobs; a call outside a group is a group of its own.
 */
#ifndef EMU_NCCL_COMMUNICATOR_H
#define EMU_NCCL_COMMUNICATOR_H

#include "core/collective.h"
#include "core/exchange.h"
#include "state.h"

#define NCCL_GROUP_STREAMS 16

typedef struct communicator communicator;
typedef struct nccl_launch nccl_launch;

typedef enum { NCCL_INIT, NCCL_WORK, NCCL_FINALIZE } nccl_job;

typedef struct nccl_message {
    emu_message message;
    emu_span span;
    emu_task_fate fate;
    const char *function;
    struct nccl_message *next;
} nccl_message;

/* The work that a group has gathered for one communicator. The lists have the latest entry first. */
typedef struct {
    emu_task *tasks;
    nccl_message *messages;
    emu_mark streams[NCCL_GROUP_STREAMS]; /* marks, which keep the streams alive */
} nccl_plan;

typedef struct nccl_premultiplier {
    int op, type;
    emu_number factor;
    struct nccl_premultiplier *next;
} nccl_premultiplier;

typedef struct nccl_registration {
    void *handle;
    bool is_window;
    struct nccl_registration *next;
} nccl_registration;

struct communicator {
    ncclComm_t handle;
    cuda_context *context;
    emu_applicant applicant;
    char terms[EMU_TERMS_BYTES];
    emu_group *group; /* null until init has succeeded */
    bool blocking, shares_device, finalized, ending;
    atomic_bool aborted;
    int failure;
    nccl_premultiplier *premultipliers;
    nccl_registration *registrations;
    int most_ctas; /* not positive unless the config says */
    uint64_t reserved_bytes;
    uint64_t connected_peers[2]; /* a bit for each that it has received from, and for each that it has sent to */

    nccl_job job;
    nccl_plan plan;
    const void *user;    /* the thread whose open group, or running call, has it */
    nccl_launch *launch; /* while the job runs */
    const void *starter; /* the thread in whose state an old release keeps the latest job, until the next use */
    int polls_left;      /* until a job that has ended is reported as done */
    int queued;          /* tasks */
    emu_mark latest_work;
    communicator *next, *next_in_group, *next_to_end;
};

extern communicator *nccl_communicators;

/* All that return an int return an ncclResult_t, and record a violation if the caller is at fault. */

/* In nccl_process.c */
int nccl_inject(ncclComm_t handle);
int nccl_leave(int result);
void nccl_publish_error(void); /* moves the thread's error text to where ncclGetLastError finds it */
int nccl_version(int64_t *version);
int64_t nccl_release(void); /* the same, where init has already checked the setting */
int nccl_not_null(const void *pointer, const char *what);
int nccl_result(emu_status status);

#define NCCL_RUN(handle, body) nccl_leave(nccl_inject(handle) ?: (int)(body))
#define NCCL_IN_GROUP(handle, body) (nccl_group_start(), nccl_group_end(nccl_inject(handle) ?: (int)(body)))
#define NCCL_RUN_GROUPED(handle, body) nccl_leave(NCCL_IN_GROUP(handle, body))

/* In nccl_group.c */
void nccl_group_start(void);

/* Takes the result of the call that it ends. A failure there is also that of the outermost group. */
int nccl_group_end(int result);
int nccl_group_add(communicator *comm, nccl_job job);

/* The caller cannot tell whether a group is open, so until the next one starts it may end one that is not. */
void nccl_group_excuse_stray_end(void);

/* Whether the program has opened a group around the call that this thread is in. */
bool nccl_group_is_explicit(void);

/* Has the group's end free a communicator. */
void nccl_group_add_ending(communicator *comm);

/* Breaks the communicator's waits, and those of the others in its launch. */
void nccl_interrupt(communicator *comm);

/* Takes the latest job out of its thread's state, as any use but a poll does. */
void nccl_collect_job(communicator *comm);

/* The state that a poll reports. */
int nccl_poll(communicator *comm);

/* In nccl_plan.c */
int nccl_plan_add_stream(communicator *comm, CUstream stream);
void nccl_plan_mark_launching(const nccl_plan *plan, int change);

/* Turns the messages into a task, puts the tasks in order, and checks that they can run side by side. */
int nccl_plan_complete(communicator *comm);
bool nccl_plan_is_linked(const communicator *comm);
int nccl_plan_link(communicator *comm);
int nccl_plan_submit(communicator *comm);
void nccl_plan_drop_work(nccl_plan *plan);
void nccl_plan_drop_streams(nccl_plan *plan);

/* In nccl_memory.c */
int nccl_reserve(communicator *comm, uint64_t bytes);

/* Takes the buffers that a first message in its direction needs. */
int nccl_reserve_for(communicator *comm, const emu_message *message);

/* In nccl_plugin.c */
int nccl_load_libraries(void);

/* In nccl_comm.c */
int nccl_find(ncclComm_t handle, communicator **comm);

/* The same, but only one that has reported success since its last job. */
int nccl_find_ready(ncclComm_t handle, communicator **comm);

/* The jobs other than work, and the end. All of them block. */
int nccl_join(communicator *comm);
int nccl_finalize(communicator *comm);
void nccl_free(communicator *comm);

#endif
