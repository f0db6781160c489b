package io.ccl4j.conformance;

import io.ccl4j.ProcessGroup;
import org.junit.jupiter.api.Tag;

@Tag("slow")
class CpuConformanceTest extends BackendConformance {
    @Override
    protected ProcessGroup.Builder backend(ProcessGroup.Builder builder) {
        return builder.backend("cpu");
    }

    /** No power of two, and no size that the tests across processes take. */
    @Override
    protected int ranks() {
        return 5;
    }
}
