package io.ccl4j.benchmarks.jobs;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.cli.bench.BenchOperation;
import io.ccl4j.cli.bench.CheckValues;
import io.ccl4j.cli.bench.Workload;
import java.util.List;

/** An operation between the ranks of the cpu backend. */
final class Transfer extends HostWork {
    private final BenchOperation operation;
    private final Workload workload;

    /** The job is {@code OPERATION:BYTES}, with {@code :bfloat16} or {@code :array} for other tensors than float32. */
    Transfer(ProcessGroup world, List<String> job) {
        operation = BenchOperation.parse(job.getFirst());
        DType type = job.contains("bfloat16") ? DType.BFLOAT16 : DType.FLOAT32;
        boolean wraps = job.contains("array");
        long count = Long.parseLong(job.get(1)) / type.byteSize() / operation.parts(world.size());
        Device cpu = world.device();
        workload = new Workload(
                world,
                operation,
                new CheckValues(type, ReduceOp.SUM, world.size()),
                0,
                count,
                length -> own(wraps ? cpu.wrap(new float[Math.toIntExact(length)]) : cpu.zeros(type, length)));
    }

    @Override
    int operationsInCall() {
        return operation == BenchOperation.PING_PONG ? 2 : 1;
    }

    @Override
    public void call() {
        workload.run();
    }

    @Override
    void check() {
        rewrite();
        long wrong = workload.check();
        if (wrong > 0) throw new IllegalStateException(operation + " left " + wrong + " wrong elements");
    }
}
