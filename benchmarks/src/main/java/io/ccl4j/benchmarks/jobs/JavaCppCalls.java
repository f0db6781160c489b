package io.ccl4j.benchmarks.jobs;

import java.util.function.LongUnaryOperator;
import org.bytedeco.cuda.cudart.CUstream_st;
import org.bytedeco.cuda.global.nccl;
import org.bytedeco.cuda.nccl.ncclComm;
import org.bytedeco.javacpp.Pointer;

/** Times calls of JavaCPP's {@code ncclAllReduce}, with their status checked. Only the profile measure builds it. */
public final class JavaCppCalls implements LongUnaryOperator {
    /** The hollow library follows no address. */
    private static final class Address extends Pointer {
        Address(long value) {
            address = value;
        }
    }

    private final Pointer buffer = new Address(0x1000);
    private final ncclComm comm = new ncclComm(new Address(0x2000));
    private final CUstream_st stream = new CUstream_st(new Address(0x3000));

    @Override
    public long applyAsLong(long repeats) {
        long start = System.nanoTime();
        for (long i = 0; i < repeats; i++) {
            int status = nccl.ncclAllReduce(buffer, buffer, 2, nccl.ncclFloat32, nccl.ncclSum, comm, stream);
            if (status != nccl.ncclSuccess) throw new IllegalStateException("ncclAllReduce returned " + status);
        }
        return System.nanoTime() - start;
    }
}
