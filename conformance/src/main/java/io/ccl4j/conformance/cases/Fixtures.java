package io.ccl4j.conformance.cases;

import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.TensorData;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.stream.LongStream;

/** Values and small operations that many cases are built from. */
final class Fixtures {
    /**
     * How long a rank waits so that a faulty backend has time to show its fault. A correct backend passes whatever the
     * value.
     */
    static final Duration HEAD_START = Duration.ofMillis(100);

    static final List<DType> TYPES = List.of(DType.values());

    /** One type for each element size, and bool. Format casts and packing depend on the element size alone. */
    static final List<DType> WIDTHS =
            List.of(DType.BOOL, DType.INT8, DType.FLOAT16, DType.FLOAT32, DType.INT64, DType.COMPLEX128);

    private Fixtures() {}

    /** Sends the data between two ranks of a group, and expects it to arrive. The other ranks do nothing. */
    static void pass(RankContext rank, ProcessGroup group, TensorData data, int from, int to) {
        if (group.rank() == from) group.send(rank.input(data, PLAIN), to);
        if (group.rank() == to) group.recv(rank.output(data, PLAIN), from);
    }

    /** Shows that a group is usable, that its ranks are in step, and that no stray message waits in it. */
    static void stillWorks(RankContext rank, ProcessGroup group) {
        rank.step("afterwards", () -> {
            sum(rank, group);
            shift(rank, group);
        });
    }

    /** Starts an action on a thread of its own. */
    static FutureTask<String> onThread(Runnable action) {
        var task = new FutureTask<>(action, "");
        Thread.ofPlatform().daemon().start(task);
        return task;
    }

    /** One view for each index of dimension 0. The views keep that dimension, with size 1. */
    static List<Tensor> rows(Tensor tensor) {
        return LongStream.range(0, tensor.shape()[0])
                .mapToObj(row -> tensor.narrow(0, row, 1))
                .toList();
    }

    /** Checks the type, shape, strides and values of a tensor that ccl4j has allocated. */
    static void holds(Tensor tensor, TensorData data, long... strides) {
        TensorData actual = TensorData.of(tensor);
        Checks.equal("the type and shape", actual.toString(), data.toString());
        Checks.equal("strides()", Arrays.toString(tensor.strides()), Arrays.toString(strides));
        data.check(actual);
    }

    /** All-reduces one float. */
    static void sum(RankContext rank, ProcessGroup group) {
        int size = group.size();
        TensorData total = TensorData.of(DType.FLOAT32, size * (size + 1) / 2.0);
        group.allReduce(rank.inPlace(TensorData.of(DType.FLOAT32, group.rank() + 1), total, PLAIN));
    }

    /** Every rank sends to the next, in one batch. */
    static void shift(RankContext rank, ProcessGroup group) {
        int previous = Math.floorMod(group.rank() - 1, group.size());
        group.batch()
                .send(rank.input(rank.random(group.rank(), DType.INT32, 11), PLAIN), (group.rank() + 1) % group.size())
                .recv(rank.output(rank.random(previous, DType.INT32, 11), PLAIN), previous)
                .submit()
                .await();
    }
}
