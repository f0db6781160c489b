/* The installed headers, the release that is being built, and short names for the codes that the stand-ins return. */
#ifndef EMU_CANN_H
#define EMU_CANN_H

#include <acl/acl.h>
#include <aclnn/acl_meta.h>
#include <hccl/hccl.h>

/* The build sets CANN_RELEASE to 82 or 90. */
#define CANN_9 (CANN_RELEASE >= 90)

enum {
    ACL_INVALID_PARAM = 100000,
    ACL_UNINITIALIZED = 100001,
    ACL_REPEAT_FINALIZE = 100037,
    RT_PARAM_INVALID = 107000,
    RT_INVALID_DEVICE = 107001,
    RT_CONTEXT_NULL = 107002,
    RT_STREAM_CONTEXT = 107003,
    RT_TIMESTAMP_INVALID = 107006,
    RT_ADDRESS_UNALIGNED = 107008,
    RT_STREAM_ABORT = 107023,
    RT_NOT_SUPPORTED = 207000,
    RT_NO_EVENT_RESOURCE = 207007,
    RT_NO_STREAM_RESOURCE = 207008,
    RT_INTERNAL_ERROR = 507000,
    RT_IPC_ERROR = 507022,
    RT_EVENT_SYNC_TIMEOUT = 507047,
    RT_TASK_TIMEOUT = 507048,
    RT_TASK_EXCEPTION = 507049,
    RT_DEVICE_MEMORY_ERROR = 507053,
    NN_NULL_ARGUMENT = 161001,
    NN_INVALID_ARGUMENT = 161002,
    NN_RUNTIME_ERROR = 361001
};

#endif
