package io.ccl4j.benchmarks.jmh;

import io.ccl4j.DType;
import io.ccl4j.benchmarks.jobs.Cast;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** Casts between ND and FRACTAL_NZ on the host, beside a plain copy. */
@State(Scope.Thread)
@OutputTimeUnit(TimeUnit.MILLISECONDS)
@SuppressWarnings("NullAway.Init") // JMH sets the parameters and calls the set-up
public class CastBenchmark extends Defaults {
    @Param({"copy", "to-nz", "from-nz"})
    public String direction;

    @Param({"FLOAT16", "FLOAT32"})
    public DType type;

    @Param("4096")
    public int rows;

    @Param({"4096", "11008"})
    public int columns;

    private Cast cast;

    @Setup
    public void open() {
        cast = new Cast(direction, type, rows, columns);
    }

    @TearDown
    public void close() {
        cast.close();
    }

    @Benchmark
    public void cast() {
        cast.call();
    }
}
