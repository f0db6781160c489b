package io.ccl4j.benchmarks.jmh;

import io.ccl4j.DType;
import io.ccl4j.Device;
import io.ccl4j.Tensor;
import io.ccl4j.format.Format;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** Work on 64 blocks of 4 KiB in a FRACTAL_NZ pool on the host, beside a plain copy of as many bytes. */
@State(Scope.Thread)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@SuppressWarnings("NullAway.Init") // JMH sets the parameters and calls the set-up
public class BlocksBenchmark extends Defaults {
    private final long[] ids = LongStream.range(0, 64).map(i -> 255 - 4 * i).toArray();

    /** Nothing here should depend on it. */
    @Param({"256", "16384"})
    public int poolBlocks;

    private Tensor pool;
    private Tensor plain;

    @Setup
    public void open() {
        pool = Device.cpu().zeros(DType.BFLOAT16, Format.FRACTAL_NZ, poolBlocks, 16, 128);
        plain = Device.cpu().zeros(DType.BFLOAT16, ids.length, 16, 128).fill(1.5);
    }

    @TearDown
    public void close() {
        pool.close();
        plain.close();
    }

    @Benchmark
    public void plainCopy() {
        plain.copy().close();
    }

    @Benchmark
    public void copyOfAView() {
        pool.narrow(0, 100, ids.length).copy().close();
    }

    @Benchmark
    public void indexSelect() {
        pool.indexSelect(0, ids).close();
    }

    @Benchmark
    public void indexCopyFromPlain() {
        pool.indexCopy(0, ids, plain);
    }

    @Benchmark
    public void toFloat32() {
        plain.to(DType.FLOAT32).close();
    }
}
