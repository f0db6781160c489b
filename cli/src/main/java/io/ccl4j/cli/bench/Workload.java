package io.ccl4j.cli.bench;

import io.ccl4j.Device;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import java.util.function.LongFunction;
import java.util.function.LongToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * One rank's tensors for one operation at one size, and the call that uses them. The tensors hold zeros until
 * {@link #load} is called.
 */
public final class Workload implements AutoCloseable {
    /** Tensors are written and read in chunks of this many elements, so that the heap does not limit their size. */
    private static final int CHUNK = 1 << 20;

    private final ProcessGroup world;
    private final BenchOperation operation;
    private final CheckValues values;
    private final long count;
    private final int rank;
    private final int size;
    private final int root;
    private final Tensor in;
    private final Tensor out;

    Workload(ProcessGroup world, BenchPlan plan, BenchOperation operation, long count) {
        this(
                world,
                operation,
                plan.values(),
                plan.root(),
                count,
                n -> world.device().zeros(plan.values().type(), n));
    }

    /** {@code count} is the number of elements in one part, and {@code zeros} makes a tensor of a given length. */
    public Workload(
            ProcessGroup world,
            BenchOperation operation,
            CheckValues values,
            int root,
            long count,
            LongFunction<Tensor> zeros) {
        this.world = world;
        this.operation = operation;
        this.count = count;
        this.values = values;
        this.root = root;
        rank = world.rank();
        size = world.size();
        in = zeros.apply(count * operation.inputParts(size));
        out = operation.inPlace() ? in : zeros.apply(count * operation.outputParts(size));
    }

    public void run() {
        switch (operation) {
            case SEND_RECV ->
                world.batch()
                        .send(in, (rank + 1) % size)
                        .recv(out, previous())
                        .submit()
                        .await();
            case PING_PONG -> pingPong();
            case BROADCAST -> world.broadcast(in, root);
            case ALL_REDUCE -> world.allReduce(in, values.op());
            case REDUCE -> world.reduce(in, root, values.op());
            case ALL_GATHER -> world.allGather(out, in);
            case GATHER -> world.gather(out, in, root);
            case SCATTER -> world.scatter(out, in, root);
            case REDUCE_SCATTER -> world.reduceScatter(out, in, values.op());
            case ALL_TO_ALL -> world.allToAll(out, in);
            case BARRIER -> world.barrier();
        }
    }

    private void pingPong() {
        int partner = partner();
        if (partner == size) return;
        if (rank < partner) world.send(in, partner);
        world.recv(out, partner);
        if (rank > partner) world.send(in, partner);
    }

    private int partner() {
        return rank ^ 1;
    }

    private int previous() {
        return (rank + size - 1) % size;
    }

    /** Runs once on known inputs, and counts this rank's wrong elements. */
    public long check() {
        load();
        run();
        return wrong();
    }

    /** Fills the input with known values, from which {@link #wrong} works out the expected output. */
    void load() {
        for (long start = 0; start < in.numel(); start += CHUNK) {
            float[] chunk = new float[(int) Math.min(CHUNK, in.numel() - start)];
            for (int i = 0; i < chunk.length; i++) {
                chunk[i] = operation.reduces() ? values.operand(rank, start + i) : values.sent(rank, start + i);
            }
            try (Tensor source = Device.cpu().tensor(values.type(), chunk)) {
                in.narrow(0, start, chunk.length).copyFrom(source);
            }
        }
    }

    /** Counts the elements of the output that differ from the expected result of one run after {@link #load}. */
    long wrong() {
        LongToDoubleFunction expected = expected();
        if (expected == null) return 0;
        double tolerance = operation.reduces() ? values.tolerance() : 0;
        long wrong = 0;
        for (long start = 0; start < out.numel(); start += CHUNK) {
            double[] chunk =
                    out.narrow(0, start, Math.min(CHUNK, out.numel() - start)).toDoubleArray();
            for (int i = 0; i < chunk.length; i++) {
                double value = expected.applyAsDouble(start + i);
                boolean right = Math.abs(chunk[i] - value) <= tolerance * value;
                if (!right) wrong++;
            }
        }
        return wrong;
    }

    /** The expected output as a function of the index, or null if this rank gets no output. */
    private @Nullable LongToDoubleFunction expected() {
        LongToDoubleFunction gathered = i -> values.sent((int) (i / count), i % count);
        return switch (operation) {
            case SEND_RECV -> i -> values.sent(previous(), i);
            case PING_PONG -> partner() == size ? null : i -> values.sent(partner(), i);
            case BROADCAST -> i -> values.sent(root, i);
            case ALL_REDUCE -> values::reduced;
            case REDUCE -> rank == root ? values::reduced : null;
            case ALL_GATHER -> gathered;
            case GATHER -> rank == root ? gathered : null;
            case SCATTER -> i -> values.sent(root, rank * count + i);
            case REDUCE_SCATTER -> i -> values.reduced(rank * count + i);
            case ALL_TO_ALL -> i -> values.sent((int) (i / count), rank * count + i % count);
            case BARRIER -> null;
        };
    }

    @Override
    public void close() {
        in.close();
        out.close();
    }
}
