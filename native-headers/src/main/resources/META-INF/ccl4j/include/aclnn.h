/* The part of the Ascend operator library (aclnn) that ccl4j calls. An installation may lack all of it. */
#ifndef CCL4J_ACLNN_H
#define CCL4J_ACLNN_H

#include "acl.h"

typedef int32_t aclnnStatus;
typedef struct aclTensor aclTensor;
typedef struct aclScalar aclScalar;
typedef struct aclOpExecutor aclOpExecutor;

#define ACLNN_SUCCESS 0

typedef enum {
    ACL_FLOAT = 0,
    ACL_FLOAT16 = 1,
    ACL_INT8 = 2,
    ACL_INT32 = 3,
    ACL_UINT8 = 4,
    ACL_INT16 = 6,
    ACL_INT64 = 9,
    ACL_DOUBLE = 11,
    ACL_BF16 = 27
} aclDataType;

typedef enum { ACL_FORMAT_ND = 2 } aclFormat;

/* Sizes, strides and the offset count elements. Returns null on failure. */
aclTensor *aclCreateTensor(const int64_t *sizes, uint64_t rank, aclDataType type, const int64_t *strides,
                           int64_t offset, aclFormat format, const int64_t *storageSizes, uint64_t storageRank,
                           void *storage);
aclnnStatus aclDestroyTensor(const aclTensor *tensor);

/* Copies the value. Returns null on failure. */
aclScalar *aclCreateScalar(void *value, aclDataType type);
aclnnStatus aclDestroyScalar(const aclScalar *scalar);

/* A launch frees its executor, unless that is repeatable. Only then may it be destroyed. Some releases lack both. */
aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor *executor);
aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor *executor);

aclnnStatus aclnnInplaceCopyGetWorkspaceSize(aclTensor *to, const aclTensor *from, uint64_t *workspaceBytes,
                                             aclOpExecutor **executor);
aclnnStatus aclnnInplaceCopy(void *workspace, uint64_t workspaceBytes, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnCastGetWorkspaceSize(const aclTensor *from, aclDataType type, aclTensor *to, uint64_t *workspaceBytes,
                                      aclOpExecutor **executor);
aclnnStatus aclnnCast(void *workspace, uint64_t workspaceBytes, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceMulsGetWorkspaceSize(aclTensor *tensor, const aclScalar *factor, uint64_t *workspaceBytes,
                                             aclOpExecutor **executor);
aclnnStatus aclnnInplaceMuls(void *workspace, uint64_t workspaceBytes, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceDivsGetWorkspaceSize(aclTensor *tensor, const aclScalar *divisor, uint64_t *workspaceBytes,
                                             aclOpExecutor **executor);
aclnnStatus aclnnInplaceDivs(void *workspace, uint64_t workspaceBytes, aclOpExecutor *executor, aclrtStream stream);

/* These two belong to another package than the others (ops-nn), so an installation may lack just them. */
aclnnStatus aclnnIndexSelectGetWorkspaceSize(const aclTensor *from, int64_t dimension, const aclTensor *index,
                                             aclTensor *to, uint64_t *workspaceBytes, aclOpExecutor **executor);
aclnnStatus aclnnIndexSelect(void *workspace, uint64_t workspaceBytes, aclOpExecutor *executor, aclrtStream stream);

aclnnStatus aclnnInplaceIndexCopyGetWorkspaceSize(aclTensor *to, int64_t dimension, const aclTensor *index,
                                                  const aclTensor *from, uint64_t *workspaceBytes,
                                                  aclOpExecutor **executor);
aclnnStatus aclnnInplaceIndexCopy(void *workspace, uint64_t workspaceBytes, aclOpExecutor *executor,
                                  aclrtStream stream);

#endif
