package io.ccl4j.benchmarks.jobs;

import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Locale;
import java.util.function.BiConsumer;

/** An operation between the ranks of the cpu backend. */
final class Transfer extends HostWork {
    private enum Operation {
        PING_PONG,
        BROADCAST,
        ALL_REDUCE,
        ALL_GATHER,
        REDUCE_SCATTER,
        ALL_TO_ALL
    }

    /**
     * In the checked call, element i of rank r's input is {@code 1 + r + 2 * (i % PERIOD)}. A prime period shows
     * misplaced data, and a small one keeps the sum of two ranks exact in bfloat16.
     */
    private static final int PERIOD = 61;

    private static final int CHUNK = 128 * PERIOD;

    private final ProcessGroup world;
    private final int rank;
    private final Operation operation;
    private final DType type;

    /** The elements in one rank's part. */
    private final long count;

    private final Tensor in;
    private final Tensor out;

    /** The job is {@code OPERATION:BYTES}, with {@code :bfloat16} or {@code :array} for other tensors than float32. */
    Transfer(ProcessGroup world, List<String> job) {
        this.world = world;
        rank = world.rank();
        operation = Operation.valueOf(job.getFirst().toUpperCase(Locale.ROOT).replace('-', '_'));
        type = job.contains("bfloat16") ? DType.BFLOAT16 : DType.FLOAT32;
        int inParts = operation == Operation.REDUCE_SCATTER || operation == Operation.ALL_TO_ALL ? world.size() : 1;
        int outParts = operation == Operation.ALL_GATHER || operation == Operation.ALL_TO_ALL ? world.size() : 1;
        count = Long.parseLong(job.get(1)) / type.byteSize() / Math.max(inParts, outParts);
        boolean inPlace = operation == Operation.BROADCAST || operation == Operation.ALL_REDUCE;
        in = tensor(count * inParts, job.contains("array"));
        out = inPlace ? in : tensor(count * outParts, job.contains("array"));
    }

    private Tensor tensor(long length, boolean wrapsArray) {
        return own(
                wrapsArray
                        ? world.device().wrap(new float[Math.toIntExact(length)])
                        : world.device().empty(type, length));
    }

    @Override
    int operationsInCall() {
        return operation == Operation.PING_PONG ? 2 : 1;
    }

    @Override
    public void call() {
        switch (operation) {
            case PING_PONG -> {
                if (rank == 0) world.send(in, 1);
                world.recv(out, 1 - rank);
                if (rank == 1) world.send(in, 0);
            }
            case BROADCAST -> world.broadcast(in, 0);
            case ALL_REDUCE -> world.allReduce(in);
            case ALL_GATHER -> world.allGather(out, in);
            case REDUCE_SCATTER -> world.reduceScatter(out, in);
            case ALL_TO_ALL -> world.allToAll(out, in);
        }
    }

    @Override
    void check() {
        rewrite();
        inChunks(in, 0, rank, 1, MemorySegment::copyFrom);
        call();
        boolean takesOwnPart = operation == Operation.REDUCE_SCATTER || operation == Operation.ALL_TO_ALL;
        long start = takesOwnPart ? rank * count : 0;
        for (int part = 0; part < out.numel() / count; part++) {
            boolean sums = operation == Operation.ALL_REDUCE || operation == Operation.REDUCE_SCATTER;
            int first = operation == Operation.PING_PONG ? 1 - rank : part;
            inChunks(out.narrow(0, part * count, count), start, first, sums ? world.size() : 1, (found, expected) -> {
                if (found.mismatch(expected) >= 0) throw new IllegalStateException(operation + " gave wrong values");
            });
        }
    }

    /**
     * Pairs each chunk of a tensor with the sum of the known inputs of some consecutive ranks, from their element
     * {@code start} on.
     */
    private void inChunks(
            Tensor tensor, long start, int firstRank, int ranks, BiConsumer<MemorySegment, MemorySegment> action) {
        float[] sums = new float[CHUNK];
        for (int each = firstRank; each < firstRank + ranks; each++) {
            for (int i = 0; i < CHUNK; i++) sums[i] += (float) (1 + each + 2 * ((start + i) % PERIOD));
        }
        try (Tensor known = world.device().tensor(type, sums)) {
            MemorySegment chunk = known.segment();
            MemorySegment whole = tensor.segment();
            for (long offset = 0; offset < whole.byteSize(); offset += chunk.byteSize()) {
                long bytes = Math.min(chunk.byteSize(), whole.byteSize() - offset);
                action.accept(whole.asSlice(offset, bytes), chunk.asSlice(0, bytes));
            }
        }
    }
}
