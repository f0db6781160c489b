package io.ccl4j.benchmarks.jmh;

import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** What a call costs with no peer to wait for: the checks, the bookkeeping and, with {@code -prof gc}, the garbage. */
@State(Scope.Thread)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@SuppressWarnings("NullAway.Init") // JMH sets the parameters and calls the set-up
public class CallPathBenchmark extends Defaults {
    @Param("cpu")
    public String backend;

    private ProcessGroup world;
    private Tensor in;
    private Tensor out;
    private Tensor strided;

    @Setup
    public void open() {
        world = ProcessGroup.builder().backend(backend).rank(0).size(1).init();
        in = world.device().zeros(DType.FLOAT32, 2, 2);
        out = world.device().zeros(DType.FLOAT32, 2, 2);
        strided = in.transpose(0, 1);
    }

    @TearDown
    public void close() {
        in.close();
        out.close();
        world.close();
    }

    @Benchmark
    public void allReduce() {
        world.allReduce(in);
    }

    @Benchmark
    public void allReduceAsync() {
        world.async().allReduce(in).await();
    }

    @Benchmark
    public void allReduceStrided() {
        world.allReduce(strided);
    }

    @Benchmark
    public void allGather() {
        world.allGather(out, in);
    }

    @Benchmark
    public void batchToSelf() {
        world.batch().send(in, 0).recv(out, 0).submit().await();
    }

    @Benchmark
    public void allocateAndClose() {
        world.device().empty(DType.FLOAT32, 2, 2).close();
    }
}
