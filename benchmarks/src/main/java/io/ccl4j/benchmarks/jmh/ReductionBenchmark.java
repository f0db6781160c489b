package io.ccl4j.benchmarks.jmh;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.internal.reduce.Reducers;
import io.ccl4j.spi.Reducer;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** The host's reduction kernels, beside a copy of one input. */
@State(Scope.Thread)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@SuppressWarnings("NullAway.Init") // JMH sets the parameters and calls the set-up
public class ReductionBenchmark extends Defaults {
    @Param({"FLOAT32", "FLOAT16", "BFLOAT16", "INT32"})
    public DType type;

    @Param("sum")
    public String op;

    @Param({"8", "65536"})
    public int bytes;

    @Param("2")
    public int ranks;

    private List<Tensor> tensors;
    private MemorySegment out;
    private List<MemorySegment> inputs;
    private Reducer reducer;

    @Setup
    public void open() {
        tensors = IntStream.rangeClosed(0, ranks)
                .mapToObj(i -> Device.cpu().empty(type, bytes / type.byteSize()).fill(1))
                .toList();
        out = tensors.getFirst().segment();
        inputs = tensors.stream().skip(1).map(Tensor::segment).toList();
        reducer = Reducers.of(type, ReduceOp.parse(op));
    }

    @TearDown
    public void close() {
        tensors.forEach(Tensor::close);
    }

    @Benchmark
    public void fold() {
        reducer.fold(out, inputs);
    }

    @Benchmark
    public void copy() {
        out.copyFrom(inputs.getFirst());
    }
}
