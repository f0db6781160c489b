/* The two steps of every operator: one checks its arguments and makes an executor, and the other launches that. */
#ifndef EMU_NN_EXECUTOR_H
#define EMU_NN_EXECUTOR_H

#include "state.h"

enum { NN_UINT16 = 7, NN_UINT32 = 8, NN_UINT64 = 10, NN_BOOL = 12 };

typedef struct nn_executor nn_executor;

/* A table of `outer` times `slices` slices, and `count` of each `slices`, which an index names, packed together. */
typedef struct {
    char *table, *packed, *index;
    emu_element index_element;
    size_t outer, slices, count, slice_bytes;
    bool scatters, rewrites_table;
} nn_indexing;

struct nn_executor {
    const char *launcher; /* the function that is the second step */
    const aclTensor *to, *from;
    const aclScalar *scalar;
    int64_t argument; /* a type, a mode or a dimension, for `plan` */

    /* Checks what is particular to the operator, and may set the transform of the copy. */
    aclnnStatus (*plan)(nn_executor *executor, const ascend_tensor *to, const ascend_tensor *from);

    /* An operator with an index is no strided copy. Its `plan` sets these, and the size of the workspace. */
    const aclTensor *index;
    nn_indexing indexing;
    emu_status (*submit)(const nn_executor *executor, emu_stream *stream, void *workspace);

    bool repeatable; /* then launches leave it to its owner */

    /* Filled in by nn_prepare. */
    emu_device *device;
    emu_strided_copy copy;
    uint64_t workspace_bytes; /* 0 only if there is nothing to do */
};

/* Finds a live tensor in a base format, whose storage is on the device. */
aclnnStatus nn_find_tensor(const aclTensor *handle, emu_device *device, const ascend_tensor **found);

/* Each of these is a whole exported call. */
aclnnStatus nn_prepare(const char *function, nn_executor executor, uint64_t *workspace_bytes, aclOpExecutor **handle);
aclnnStatus nn_launch(const char *function, void *workspace, uint64_t workspace_bytes, aclOpExecutor *handle,
                      aclrtStream stream);

#endif
