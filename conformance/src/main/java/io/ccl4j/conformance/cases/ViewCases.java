package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.BFLOAT16;
import static io.ccl4j.DType.INT16;
import static io.ccl4j.DType.INT8;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.DType;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.Positions;
import io.ccl4j.conformance.reference.TensorData;
import io.ccl4j.conformance.reference.TensorLayout;
import io.ccl4j.format.Format;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** A view of an internal format reads and writes its own elements, and touches no others. */
final class ViewCases {
    private static final String TOPIC = "views";
    private static final int THREADS = 4;

    /** A view, and the elements that it should show. */
    private record Modelled(Tensor tensor, Positions positions) {
        Modelled narrowed(int dim, SplittableRandom random) {
            long start = random.nextLong(tensor.size(dim));
            long length = 1 + random.nextLong(tensor.size(dim) - start);
            return new Modelled(tensor.narrow(dim, start, length), positions.narrow(dim, start, length));
        }

        Modelled transposed(int a, int b) {
            return new Modelled(tensor.transpose(a, b), positions.transpose(a, b));
        }

        Modelled viewed(long... shape) {
            return new Modelled(tensor.view(shape), positions.view(shape));
        }
    }

    private ViewCases() {}

    static List<Case> all() {
        return List.of(
                Case.on(1, TOPIC, "slices, transposes and reshapes of every format", ViewCases::formats),
                Case.on(
                        1,
                        TOPIC,
                        "a copy between two blocks of one pool, or between overlapping slices",
                        ViewCases::withinOne),
                Case.on(1, TOPIC, "threads that write disjoint blocks lose nothing", rank -> threads(rank, 0)),
                Case.on(1, TOPIC, "threads that write rows of the same tiles lose nothing", rank -> threads(rank, 1)),
                Case.on(
                        1,
                        TOPIC,
                        "threads that write columns of the same tiles lose nothing",
                        rank -> threads(rank, 2)));
    }

    private static void formats(RankContext rank) {
        for (Format format : Format.values()) {
            for (int round = 0; format.isInternal() && round < (rank.full() ? 60 : 3); round++) {
                boolean reshaped = round % 3 == 2;
                DType type = round % 2 == 0 ? BFLOAT16 : INT8;
                rank.step(format + " in round " + round, () -> readAndWrite(rank, format, type, reshaped));
            }
        }
    }

    private static void readAndWrite(RankContext rank, Format format, DType type, boolean reshaped) {
        var random = new SplittableRandom(rank.seed(2));
        long[] shape = TensorLayout.shapeFor(format);
        TensorData before = rank.random(0, type, shape);
        TensorLayout layout = TensorLayout.of(format);
        Tensor whole = rank.tensor(before, layout);
        var view = new Modelled(whole, Positions.all(shape));
        if (reshaped) view = view.viewed(7, 5, whole.numel() / 35);
        int dimensions = view.tensor.shape().length;
        for (int step = 0; step < 2; step++) view = view.narrowed(random.nextInt(dimensions), random);
        view = view.transposed(random.nextInt(dimensions), random.nextInt(dimensions));

        view.positions.read(before).check(TensorData.of(view.tensor));
        view.positions.read(before).check(TensorData.of(rank.own(view.tensor.copy())));
        TensorData values = rank.random(1, type, view.positions.shape());
        view.tensor.copyFrom(rank.input(values, random.nextBoolean() ? PLAIN : NZ));
        view.positions.write(before, values).check(layout.read(whole));
    }

    private static void withinOne(RankContext rank) {
        TensorData before = rank.random(0, BFLOAT16, 4, 19, 35);
        Positions all = Positions.all(before.shape());
        TensorData between =
                all.narrow(0, 3, 1).write(before, all.narrow(0, 1, 1).read(before));
        TensorData after =
                all.narrow(2, 2, 30).write(between, all.narrow(2, 5, 30).read(between));
        Tensor pool = rank.inPlace(before, after, NZ);
        pool.select(0, 3).copyFrom(pool.select(0, 1));
        pool.narrow(2, 2, 30).copyFrom(pool.narrow(2, 5, 30));
    }

    /** The threads take turns along one dimension, and start each write together. */
    private static void threads(RankContext rank, int dim) throws Exception {
        long[] shape = {2, 20, 20};
        shape[dim] = 20;
        TensorData after = rank.random(0, INT16, shape);
        Tensor source = rank.input(after, PLAIN);
        Tensor shared = rank.output(after, NZ);
        var together = new CyclicBarrier(THREADS);
        long limit = rank.group().timeout().toNanos();
        Callable<?>[] writers = new Callable<?>[THREADS];
        Arrays.setAll(writers, thread -> () -> {
            for (long index = thread; index < shape[dim]; index += THREADS) {
                together.await(limit, TimeUnit.NANOSECONDS);
                shared.select(dim, index).copyFrom(source.select(dim, index));
            }
            return thread;
        });
        try (ExecutorService pool = Executors.newFixedThreadPool(THREADS)) {
            List<Future<?>> running = new ArrayList<>();
            for (Callable<?> writer : writers) running.add(pool.submit(writer));
            for (Future<?> writer : running) writer.get();
        }
    }
}
