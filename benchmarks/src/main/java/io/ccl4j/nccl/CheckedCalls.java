package io.ccl4j.nccl;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import java.util.function.LongUnaryOperator;

/** Times calls of the backend's checked {@code ncclAllReduce}. It sits in this package to reach that. */
public final class CheckedCalls implements LongUnaryOperator {
    // The hollow library follows no address. These are fields, as in the backend, so that they are not constants.
    private final long buffer;
    private final long comm;
    private final long stream;
    private final int type;
    private final int op;

    public CheckedCalls() {
        var probe = new NcclBackend().probe();
        if (probe.deviceCount() == 0) throw new IllegalStateException(String.join("\n", probe.findings()));
        buffer = 0x1000;
        comm = 0x2000;
        stream = 0x3000;
        type = NcclTypes.of(DType.FLOAT32);
        op = NcclTypes.of(ReduceOp.SUM);
    }

    @Override
    public long applyAsLong(long repeats) {
        long start = System.nanoTime();
        for (long i = 0; i < repeats; i++) Nccl.allReduce(buffer, buffer, 2, type, op, comm, stream);
        return System.nanoTime() - start;
    }
}
