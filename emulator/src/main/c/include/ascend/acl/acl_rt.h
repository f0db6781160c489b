/* The runtime as the emulator exports it: what ccl4j's bindings declare, and more. */
#ifndef CCL4J_EMULATOR_ACL_ACL_RT_H
#define CCL4J_EMULATOR_ACL_ACL_RT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <ccl4j/acl.h>

#define ACL_ERROR_NONE 0
#define ACL_ERROR_INVALID_PARAM 100000
#define ACL_ERROR_RT_PARAM_INVALID 107000
#define ACL_ERROR_RT_CONTEXT_NULL 107002

#define ACL_CONTINUE_ON_FAILURE 0
#define ACL_EVENT_CAPTURE_STREAM_PROGRESS 2
#define ACL_EVENT_TIME_LINE 8

typedef enum { ACL_RT_OVERFLOW_MODE_SATURATION = 0, ACL_RT_OVERFLOW_MODE_INFNAN = 1 } aclrtFloatOverflowMode;

typedef enum {
    ACL_DDR_MEM = 0,
    ACL_HBM_MEM = 1,
    ACL_DDR_MEM_HUGE = 2,
    ACL_DDR_MEM_NORMAL = 3,
    ACL_HBM_MEM_HUGE = 4,
    ACL_HBM_MEM_NORMAL = 5
} aclrtMemAttr;

/* Devices and contexts */
aclError aclrtSynchronizeDevice(void);
aclError aclrtSetDeviceSatMode(aclrtFloatOverflowMode mode);
aclError aclrtDeviceDisablePeerAccess(int32_t peer);
aclError aclrtCreateContext(aclrtContext *context, int32_t device);
aclError aclrtDestroyContext(aclrtContext context);

/* Streams and events */
aclError aclrtDestroyStreamForce(aclrtStream stream);
aclError aclrtCreateEvent(aclrtEvent *event);
aclError aclrtCreateEventWithFlag(aclrtEvent *event, uint32_t flags);
aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream);
aclError aclrtEventElapsedTime(float *milliseconds, aclrtEvent start, aclrtEvent end);

/* Memory */
aclError aclrtMemsetAsync(void *address, size_t capacity, int32_t value, size_t bytes, aclrtStream stream);
aclError aclrtGetMemInfo(aclrtMemAttr attribute, size_t *free_bytes, size_t *total_bytes);

/* The profile cann-8.2 lacks these. */
aclError aclrtResetDeviceForce(int32_t device);
aclError aclrtCtxGetCurrentDefaultStream(aclrtStream *stream);
aclError aclrtLaunchHostFunc(aclrtStream stream, void (*function)(void *), void *argument);
aclError aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t milliseconds);

/* A stream can be put into capture and taken out again, but no work can be captured. */
typedef enum {
    ACL_MODEL_RI_CAPTURE_MODE_GLOBAL = 0,
    ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL = 1,
    ACL_MODEL_RI_CAPTURE_MODE_RELAXED = 2
} aclmdlRICaptureMode;

aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode);
aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI *graph);

/* Virtual memory. These link, but are not supported. */
typedef void *aclrtDrvMemHandle;
typedef enum { ACL_MEM_HANDLE_TYPE_NONE = 0 } aclrtMemHandleType;
typedef enum { ACL_MEM_ALLOCATION_TYPE_PINNED = 0 } aclrtMemAllocationType;
typedef enum { ACL_MEM_LOCATION_TYPE_HOST = 0, ACL_MEM_LOCATION_TYPE_DEVICE = 1 } aclrtMemLocationType;

typedef enum {
    ACL_RT_MEM_ALLOC_GRANULARITY_MINIMUM = 0,
    ACL_RT_MEM_ALLOC_GRANULARITY_RECOMMENDED = 1
} aclrtMemGranularityOptions;

typedef struct {
    uint32_t id;
    aclrtMemLocationType type;
} aclrtMemLocation;

typedef struct {
    aclrtMemHandleType handleType;
    aclrtMemAllocationType allocationType;
    aclrtMemAttr memAttr;
    aclrtMemLocation location;
    uint64_t reserve;
} aclrtPhysicalMemProp;

aclError aclrtMemGetAllocationGranularity(aclrtPhysicalMemProp *kind, aclrtMemGranularityOptions which, size_t *bytes);
aclError aclrtReserveMemAddress(void **address, size_t bytes, size_t alignment, void *wanted, uint64_t flags);
aclError aclrtReleaseMemAddress(void *address);
aclError aclrtMallocPhysical(aclrtDrvMemHandle *memory, size_t bytes, const aclrtPhysicalMemProp *kind, uint64_t flags);
aclError aclrtFreePhysical(aclrtDrvMemHandle memory);
aclError aclrtMapMem(void *address, size_t bytes, size_t offset, aclrtDrvMemHandle memory, uint64_t flags);
aclError aclrtUnmapMem(void *address);

#ifdef __cplusplus
}
#endif

#endif
