/* The profiler, in libmsprofiler.so. Its functions link, but are not supported. */
#ifndef CCL4J_EMULATOR_ACL_ACL_PROF_H
#define CCL4J_EMULATOR_ACL_ACL_PROF_H

#include <acl/acl_rt.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ACL_PROF_ACL_API UINT64_C(0x1)
#define ACL_PROF_TASK_TIME UINT64_C(0x2)
#define ACL_PROF_AICORE_METRICS UINT64_C(0x4)
#define ACL_PROF_AICPU UINT64_C(0x8)
#define ACL_PROF_HCCL_TRACE UINT64_C(0x20)
#define ACL_PROF_MSPROFTX UINT64_C(0x80)
#define ACL_PROF_RUNTIME_API UINT64_C(0x100)

typedef enum {
    ACL_AICORE_ARITHMETIC_UTILIZATION = 0,
    ACL_AICORE_PIPE_UTILIZATION = 1,
    ACL_AICORE_NONE = 255
} aclprofAicoreMetrics;

typedef struct aclprofConfig aclprofConfig;
typedef struct aclprofAicoreEvents aclprofAicoreEvents;

aclError aclprofInit(const char *folder, size_t length);
aclError aclprofFinalize(void);
aclprofConfig *aclprofCreateConfig(uint32_t *devices, uint32_t deviceCount, aclprofAicoreMetrics metrics,
                                   const aclprofAicoreEvents *events, uint64_t collected);
aclError aclprofDestroyConfig(const aclprofConfig *config);
aclError aclprofStart(const aclprofConfig *config);
aclError aclprofStop(const aclprofConfig *config);

#ifdef __cplusplus
}
#endif

#endif
