/* What the libraries share. It lives in the private library, so that they export only the vendor's names. */
#ifndef EMU_CUDA_STATE_H
#define EMU_CUDA_STATE_H

#include "core/copy.h"
#include "core/handle.h"
#include "nvidia.h"

/* A device's primary context, which is the only kind. It is open while it has been retained more than released. */
typedef struct {
    emu_device *device;
    CUcontext handle;
    int uses;
    emu_stream *legacy;
    emu_mark latest_launch; /* where NCCL's latest kernel starts, if it keeps them in order */
} cuda_context;

typedef struct cuda_capture {
    CUstream stream;
    pthread_t thread;
    int mode;
    bool spoilt;
    struct cuda_capture *next;
} cuda_capture;

extern bool cuda_started;
extern cuda_context cuda_contexts[EMU_MAX_DEVICES];
extern _Thread_local CUcontext cuda_current_handle;
extern cuda_capture *cuda_captures;
extern _Thread_local int cuda_capture_mode;

#define CUDA_NO_DEVICE (-1)
#define CUDA_MAX_PITCH INT32_MAX

/* Ends a call on that device: with an injected failure, or else with what its body returns. */
#define CUDA_RUN_ON(device, body) emu_leave(cuda_inject(device) ?: (int)(body))
#define CUDA_RUN(body) CUDA_RUN_ON(cuda_device_of(cuda_current_handle), body)

int cuda_inject(int device);

/* CUDA_NO_DEVICE unless the context is live. */
int cuda_device_of(CUcontext handle);

/* Each of these returns a CUresult, and records a violation if the caller is at fault. */
int cuda_running(void);
int cuda_not_null(const void *pointer, const char *what);
int cuda_find_context(CUcontext handle, cuda_context **context);

/* Fails for good once a task of the context has failed. */
int cuda_current(cuda_context **context);

/* The handles of the default streams stand for those of the given context. */
int cuda_find_stream(cuda_context *context, CUstream handle, emu_stream **stream);

/* A stream of that context, or of the current one, which is ready to take the next task. */
int cuda_stream_of(cuda_context *context, CUstream handle, emu_stream **stream);
int cuda_stream(CUstream handle, emu_stream **stream);

/* The legacy stream waits for all that join it, and each of those for the legacy stream. */
void cuda_take_turn(emu_stream *stream);

/* Null unless the stream is capturing. */
cuda_capture *cuda_capture_of(const emu_stream *stream);
bool cuda_is_own_capture(const cuda_capture *capture);

/* For a call that allocates, frees, waits or polls. If a capture forbids it, that capture is spoilt. */
int cuda_check_no_capture(void);

/* The code for a refusal by the core. */
int cuda_error(emu_status status);

/* The code with which every call reports that a task has failed. */
int cuda_task_error(emu_status status);

#endif
