/* The operators as the emulator exports them. The profile cann-8.2 has none. */
#ifndef CCL4J_EMULATOR_ACLNN_ACL_META_H
#define CCL4J_EMULATOR_ACLNN_ACL_META_H

#include <acl/acl_rt.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <ccl4j/aclnn.h>

/* Mode 0 divides exactly, 1 rounds towards zero and 2 rounds down. */
aclnnStatus aclnnInplaceDivModsGetWorkspaceSize(aclTensor *tensor, const aclScalar *divisor, int32_t mode,
                                                uint64_t *workspaceBytes, aclOpExecutor **executor);
aclnnStatus aclnnInplaceDivMods(void *workspace, uint64_t workspaceBytes, aclOpExecutor *executor, aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
