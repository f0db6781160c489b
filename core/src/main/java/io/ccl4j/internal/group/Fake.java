package io.ccl4j.internal.group;

import io.ccl4j.internal.host.FakeEngine;
import io.ccl4j.internal.op.Engine;
import io.ccl4j.internal.op.Operations;
import io.ccl4j.internal.tensor.HostMemory;
import io.ccl4j.internal.tensor.Memory;

/** The backend of a process that poses as one rank of any world. It has no peers, and every operation succeeds at once. */
record Fake(Operations.Rules rules) implements Blueprint {
    static final String NAME = "fake";

    @Override
    public String backendName() {
        return NAME;
    }

    @Override
    public Blueprint with(Options options) {
        return new Fake(Blueprint.rules(options));
    }

    @Override
    public Memory memory(Job job) {
        return HostMemory.INSTANCE;
    }

    @Override
    public Engine engine(Job job, Members members, Operations group) {
        return new FakeEngine(members.rank());
    }
}
