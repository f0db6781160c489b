/* Shorthands that fail the test if a call does. */
#ifndef EMU_CUDA_SUPPORT_H
#define EMU_CUDA_SUPPORT_H

#include "../harness.h"
#include "cuda/nvidia.h"

#define AT(address) ((CUdeviceptr)(address))

/* The driver has no error text, so only the log can say why. */
#define DENIED(code, call, text) (EQUAL(code, call), VIOLATION(text))

extern _Thread_local CUstream stream; /* non-blocking */

CUcontext use_device(int device);
CUstream new_stream(unsigned int flags);
CUevent record(CUstream on);
char *device_memory(size_t bytes);

/* Holds up the stream until the flag is raised. */
void hold(CUstream held);

ncclConfig_t config_with(int blocking);
ncclUniqueId share_id(int rank);
ncclComm_t join(int size, int rank);
ncclComm_t join_without_blocking(int size, int rank);

/* The first state that is not ncclInProgress. */
int settled(ncclComm_t comm);
int state_of(ncclComm_t comm);

ncclResult_t send_bytes(const void *buffer, size_t bytes, int to, ncclComm_t comm);
ncclResult_t receive_bytes(void *buffer, size_t bytes, int from, ncclComm_t comm);
ncclResult_t sum_ints(void *buffer, size_t count, ncclComm_t comm);

#endif
