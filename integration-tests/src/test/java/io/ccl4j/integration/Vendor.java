package io.ccl4j.integration;

/**
 * How a vendor spells the calls that tests ask about. All but {@code health}, {@code allocate} and {@code download} are regular
 * expressions.
 *
 * @param communication the calls of the communication library
 * @param transfers those of them that queue a task
 * @param otherTasks the calls of the runtime that queue one
 * @param health the call that asks whether queued work can still finish
 * @param questions these only describe the machine, once in a process
 */
record Vendor(
        String communication,
        String transfers,
        String otherTasks,
        String health,
        String questions,
        String allocate,
        int outOfMemory,
        String download) {
    static final Vendor ASCEND = new Vendor(
            "Hccl.*",
            "Hccl(?!Comm|Get).*",
            "aclnn(?!.*WorkspaceSize).*|aclrtRecordEvent",
            "HcclGetCommAsyncError",
            "aclrtGetSocName|aclsysGetVersionStr|HcclGetCommConfigCapability",
            "aclrtMalloc",
            207001,
            "aclrtMemcpy");

    static final Vendor NVIDIA = new Vendor(
            "nccl.*",
            "nccl(?!Comm|Get|Group|RedOp).*",
            "cuEventRecord",
            "ncclCommGetAsyncError",
            "cuDeviceGetName",
            "cuMemAlloc_v2",
            2,
            "cuMemcpyDtoHAsync_v2");

    static Vendor of(Setup setup) {
        return setup == Setup.CUDA ? NVIDIA : ASCEND;
    }
}
