package io.ccl4j.nccl;

/** A release of NCCL, by its version code. Codes from before 2.9 are a digit shorter, and compare as older. */
record NcclVersion(int code) {
    boolean isAtLeast(int major, int minor) {
        return code >= major * 10_000 + minor * 100;
    }

    /** Whether an abort inside a group stops the communicator at once, and frees it only when the group ends. */
    boolean groupsAborts() {
        return isAtLeast(2, 22);
    }

    /**
     * Whether a non-blocking call stays in the state of its thread until the communicator is next used, by when that
     * thread may have ended or put another call there.
     */
    boolean keepsCallsInThreads() {
        return !isAtLeast(2, 26);
    }

    /** Whether it has ncclCommMemStats. */
    boolean reportsMemory() {
        return code >= 22907;
    }

    @Override
    public String toString() {
        int major = code < 10_000 ? 1000 : 10_000;
        return code / major + "." + code % major / 100 + "." + code % 100;
    }
}
