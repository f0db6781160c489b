package io.ccl4j.conformance;

import io.ccl4j.ProcessGroup;

class CpuConformanceTest extends BackendConformance {
    @Override
    protected ProcessGroup.Builder backend(ProcessGroup.Builder builder) {
        return builder.backend("cpu");
    }
}
