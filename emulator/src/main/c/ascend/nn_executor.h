/* The two steps of every operator: one checks its arguments and makes an executor, and the other launches that. */
#ifndef EMU_NN_EXECUTOR_H
#define EMU_NN_EXECUTOR_H

#include "state.h"

typedef struct nn_executor nn_executor;

struct nn_executor {
    const char *launcher; /* the function that is the second step */
    const aclTensor *to, *from;
    const aclScalar *scalar;
    int argument; /* a type or a mode, for `plan` */

    /* Checks what is particular to the operator, and may set the transform of the copy. */
    aclnnStatus (*plan)(nn_executor *executor, const ascend_tensor *to, const ascend_tensor *from);

    bool repeatable; /* then launches leave it to its owner */

    /* Filled in by nn_prepare. */
    emu_device *device;
    emu_strided_copy copy;
    uint64_t workspace_bytes; /* 0 only if there is nothing to do */
};

/* Each of these is a whole exported call. */
aclnnStatus nn_prepare(const char *function, nn_executor executor, uint64_t *workspace_bytes, aclOpExecutor **handle);
aclnnStatus nn_launch(const char *function, void *workspace, uint64_t workspace_bytes, aclOpExecutor *handle,
                      aclrtStream stream);

#endif
