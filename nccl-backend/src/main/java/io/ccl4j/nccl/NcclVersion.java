package io.ccl4j.nccl;

/** A release of NCCL, by its version code. Codes from before 2.9 are a digit shorter, and compare as older. */
record NcclVersion(int code) {
    boolean isAtLeast(int major, int minor) {
        return code >= major * 10_000 + minor * 100;
    }

    @Override
    public String toString() {
        int major = code < 10_000 ? 1000 : 10_000;
        return code / major + "." + code % major / 100 + "." + code % 100;
    }
}
