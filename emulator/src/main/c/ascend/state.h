/* What the Ascend libraries share. It lives in the private library, so that theirs export only the vendor's names. */
#ifndef EMU_ASCEND_STATE_H
#define EMU_ASCEND_STATE_H

#include "cann.h"
#include "core/copy.h"
#include "core/group.h"
#include "core/handle.h"
#include "state_chip.h"

typedef struct ascend_communicator ascend_communicator;

/*
 * What the contexts of a device share. They differ only in their handles, which own the streams. The default one is
 * open while the device has been set more often than reset.
 */
typedef struct {
    emu_device *device;
    aclrtContext handle;
    int uses;
    int created; /* contexts other than the default one */
    int events;
    bool had_communicator;
    bool aborting;         /* its tasks are being aborted */
    int stalled_work;      /* HCCL calls that would queue work, and that an injected fault holds up */
    const char *hccl_call; /* the HCCL function that a thread is in, if any */
    ascend_communicator *linking;
    ascend_communicator *communicators;
} ascend_context;

struct ascend_communicator {
    ascend_context *context;
    emu_group *group;
    uint64_t id;
    uint64_t buffer_mib;
    bool deterministic, from_table, on_vector_cores;
    bool suspended; /* by the abort of a device */
    int64_t connect_timeout, execution_timeout;
    char name[COMM_NAME_MAX_LENGTH];
    emu_mark latest_work;
    ascend_communicator *next;
};

typedef struct {
    int type, format;
    emu_element element;
    size_t storage_bytes;
    char *storage;
    size_t offset;
    bool empty;
    size_t rank;
    struct {
        size_t size, stride;
    } dimensions[EMU_MAX_DIMENSIONS];
} ascend_tensor;

typedef enum { ASCEND_NEW, ASCEND_RUNNING, ASCEND_FINALIZED } ascend_phase_t;

extern ascend_phase_t ascend_phase;
extern uint64_t ascend_init_count;
extern ascend_context ascend_contexts[EMU_MAX_DEVICES];
extern _Thread_local aclrtContext ascend_current_handle;

#define ASCEND_NO_DEVICE (-1)
#define ASCEND_NO_LIMIT (-1)

/* Ends a call on that device: with an injected failure, or else with what its body returns. */
#define ASCEND_RUN_ON(device, body) emu_leave(ascend_inject(device) ?: (int)(body))
#define ASCEND_RUN(body) ASCEND_RUN_ON(ascend_device_of(ascend_current_handle), body)

int ascend_inject(int device);

/* The second is for aclInit and aclrtSetDevice, where an old release may do it whatever the environment says. */
void ascend_take_over_sigsegv(void);
void ascend_take_over_sigsegv_late(void);

/* ASCEND_NO_DEVICE unless the context is live. */
int ascend_device_of(aclrtContext handle);

/* Each of these returns an ACL code, and records a violation when it fails. */
aclError ascend_start(void);   /* reads the settings, once */
aclError ascend_running(void); /* the same, for a call that belongs between aclInit and aclFinalize */
aclError ascend_check_device(int32_t device);
aclError ascend_current(ascend_context **context);
aclError ascend_stream(aclrtStream handle, emu_stream **stream); /* of the current context; null is its default */
aclError ascend_deadline(int32_t milliseconds, int64_t *deadline);
aclError ascend_not_null(const void *pointer, const char *what);

/* Blocks, without the lock, while the stream is full. It refuses a stream that is in capture. */
aclError ascend_await_room(aclrtStream handle);

/* The code for a refusal by the core. */
aclError ascend_error(emu_status status);

/* The code with which a wait reports how queued work has ended. */
aclError ascend_task_error(emu_status status);

HcclResult ascend_hccl_result(emu_status status);

/* Finds a communicator of the current context. */
HcclResult ascend_communicator_of(HcclComm handle, ascend_communicator **communicator);

/* Brackets an HCCL call, of which a device takes one at a time. */
HcclResult ascend_hccl_begin(ascend_context **context);
HcclResult ascend_hccl_end(ascend_context *context, HcclResult result);

#endif
