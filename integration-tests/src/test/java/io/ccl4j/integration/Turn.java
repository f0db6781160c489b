package io.ccl4j.integration;

import io.ccl4j.AsyncGroup;
import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.Pending;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.TensorList;
import io.ccl4j.Work;
import io.ccl4j.format.Format;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;

/**
 * One operation that every rank of a group takes in its turn, with values that tell each turn, rank and place apart.
 *
 * @param rows of two values each, in one rank's part
 * @param root also the sender of a send, whose receiver is {@code distance} ranks further on
 */
record Turn(Kind kind, Form form, boolean async, int rows, int root, int distance, int salt) {
    enum Kind {
        SEND,
        BATCH,
        DESCRIBED,
        BROADCAST,
        SUM,
        AVERAGE,
        PREMUL_SUM,
        WIDENED_SUM,
        REDUCE,
        ALL_GATHER,
        GATHER,
        SCATTER,
        REDUCE_SCATTER,
        ALL_TO_ALL,
        BARRIER;

        boolean isCollective() {
            return this != SEND && this != BATCH && this != DESCRIBED;
        }
    }

    enum Form {
        DENSE,
        TRANSPOSED,
        FRACTAL_NZ
    }

    /** Small turns are the likeliest, and each of {@code scale} doublings is as likely as the next. */
    static Turn random(RandomGenerator random, int ranks, int scale) {
        return new Turn(
                Kind.values()[random.nextInt(Kind.values().length)],
                random.nextBoolean() ? Form.DENSE : Form.values()[random.nextInt(Form.values().length)],
                random.nextBoolean(),
                1 + random.nextInt(1 << random.nextInt(scale + 1)),
                random.nextInt(ranks),
                1 + random.nextInt(Math.max(ranks - 1, 1)),
                random.nextInt(1000));
    }

    /** Each kind once, in each form in turn. */
    static List<Turn> tour(int root) {
        List<Turn> turns = new ArrayList<>();
        for (Kind kind : Kind.values()) {
            int i = turns.size();
            turns.add(new Turn(kind, Form.values()[(i + root) % Form.values().length], i % 2 == 1, 3, root, 1, i));
        }
        return turns;
    }

    /** A collective that disagrees with this one. */
    Turn mismatched(boolean inSize) {
        if (inSize && kind != Kind.BARRIER) return new Turn(kind, form, async, rows + 1, root, distance, salt);
        return new Turn(kind == Kind.SUM ? Kind.AVERAGE : Kind.SUM, form, async, rows, root, distance, salt);
    }

    void take(ProcessGroup group) {
        try (Play play = on(group)) {
            play.start();
            play.check();
        }
    }

    Play on(ProcessGroup group) {
        return new Play(this, group);
    }

    /** A turn on one rank. It owns its tensors. */
    static final class Play implements AutoCloseable {
        private final Turn turn;
        private final ProcessGroup group;
        private final int rank;
        private final int size;
        private final int part;
        private final List<Tensor> tensors = new ArrayList<>();
        private final List<Runnable> checks = new ArrayList<>();
        private Work work;

        private Play(Turn turn, ProcessGroup group) {
            this.turn = turn;
            this.group = group;
            rank = group.rank();
            size = group.size();
            part = 2 * turn.rows;
        }

        void start() {
            AsyncGroup async = group.async();
            int root = turn.root % size;
            switch (turn.kind) {
                case SEND -> send(root, (root + turn.distance) % size);
                case DESCRIBED -> describe(root, (root + turn.distance) % size);
                case BATCH -> {
                    int from = Math.floorMod(rank - turn.distance, size);
                    work = group.batch()
                            .send(input(1), (rank + turn.distance) % size)
                            .recv(output(1, i -> value(from, i)), from)
                            .submit();
                    if (!turn.async) work.await();
                }
                case BROADCAST -> {
                    Tensor tensor = inPlace(i -> value(root, i));
                    call(() -> group.broadcast(tensor, root), () -> async.broadcast(tensor, root));
                }
                case SUM, WIDENED_SUM -> allReduce(ReduceOp.SUM, this::sum);
                case AVERAGE -> allReduce(ReduceOp.AVG, i -> sum(i) / size);
                case PREMUL_SUM -> allReduce(ReduceOp.premulSum(0.5), i -> sum(i) / 2);
                case REDUCE -> {
                    Tensor tensor = inPlace(i -> rank == root ? sum(i) : value(rank, i));
                    call(() -> group.reduce(tensor, root), () -> async.reduce(tensor, root));
                }
                case ALL_GATHER -> {
                    Tensor in = input(1);
                    Tensor out = output(size, i -> value(i / part, i % part));
                    call(() -> group.allGather(out, in), () -> async.allGather(out, in));
                }
                case GATHER -> {
                    Tensor in = input(1);
                    Tensor out = output(size, i -> rank == root ? value(i / part, i % part) : -1);
                    call(() -> group.gather(out, in, root), () -> async.gather(out, in, root));
                }
                case SCATTER -> {
                    Tensor in = input(size);
                    Tensor out = output(1, i -> value(root, rank * part + i));
                    call(() -> group.scatter(out, in, root), () -> async.scatter(out, in, root));
                }
                case REDUCE_SCATTER -> {
                    Tensor in = input(size);
                    Tensor out = output(1, i -> sum(rank * part + i));
                    call(() -> group.reduceScatter(out, in), () -> async.reduceScatter(out, in));
                }
                case ALL_TO_ALL -> {
                    Tensor in = input(size);
                    Tensor out = output(size, i -> value(i / part, rank * part + i % part));
                    call(() -> group.allToAll(out, in), () -> async.allToAll(out, in));
                }
                case BARRIER -> call(group::barrier, async::barrier);
            }
        }

        /** Waits for the operation, and throws an {@link AssertionError} if it succeeded with a wrong value. */
        void check() {
            if (work != null) work.await();
            checks.forEach(Runnable::run);
        }

        /** May be called again, to close tensors that a receive has returned since the first call. */
        @Override
        public void close() {
            tensors.forEach(Tensor::close);
            if (work instanceof Pending<?> pending && pending.isDone()) closeReceived(pending);
        }

        private static void closeReceived(Pending<?> pending) {
            try {
                if (pending.result() instanceof TensorList received) received.close();
            } catch (CclException _) {
                // A receive that has failed returns no tensors.
            }
        }

        private void send(int from, int to) {
            if (from == to) return;
            if (rank == from) {
                Tensor in = input(1);
                call(() -> group.send(in, to), () -> group.async().send(in, to));
            } else if (rank == to) {
                Tensor out = output(1, i -> value(from, i));
                call(() -> group.recv(out, from), () -> group.async().recv(out, from));
            }
        }

        private void describe(int from, int to) {
            if (from == to) return;
            if (rank == from) {
                List<Tensor> in = List.of(input(1), input(2));
                call(() -> group.sendTensors(in, to), () -> group.async().sendTensors(in, to));
            } else if (rank == to) {
                Pending<TensorList> pending = group.async().recvTensors(from);
                work = pending;
                if (!turn.async) work.await();
                checks.add(() -> {
                    if (pending.result().getLast().numel() != 2L * part)
                        throw new AssertionError(turn + ": wrong size");
                    pending.result().forEach(tensor -> compare(tensor.toFloatArray(), i -> value(from, i)));
                });
            }
        }

        private void allReduce(ReduceOp op, IntUnaryOperator expected) {
            Tensor tensor = inPlace(expected);
            call(() -> group.allReduce(tensor, op), () -> group.async().allReduce(tensor, op));
        }

        private void call(Runnable blocking, Supplier<Work> started) {
            if (turn.async) work = started.get();
            else blocking.run();
        }

        /** Halves, and averages over up to four ranks, are whole. The widened sums fit in a byte. */
        private int value(int ofRank, int index) {
            int mixed = turn.salt + 7 * ofRank + index;
            return turn.kind == Kind.WIDENED_SUM ? mixed % 31 : 12 * (mixed % 1009);
        }

        private int sum(int index) {
            int sum = 0;
            for (int each = 0; each < size; each++) sum += value(each, index);
            return sum;
        }

        private Tensor input(int parts) {
            return tensor(parts, i -> value(rank, i), i -> value(rank, i));
        }

        private Tensor inPlace(IntUnaryOperator expected) {
            return tensor(1, i -> value(rank, i), expected);
        }

        private Tensor output(int parts, IntUnaryOperator expected) {
            return tensor(parts, _ -> -1, expected);
        }

        private Tensor tensor(int parts, IntUnaryOperator before, IntUnaryOperator after) {
            float[] values = new float[parts * part];
            for (int i = 0; i < values.length; i++) values[i] = before.applyAsInt(i);
            DType type = turn.kind == Kind.WIDENED_SUM ? DType.INT8 : DType.FLOAT32;
            Tensor tensor = inForm(own(group.device().tensor(type, values, values.length / 2, 2)));
            checks.add(() -> compare(tensor.toFloatArray(), after));
            return tensor;
        }

        private Tensor inForm(Tensor dense) {
            return switch (turn.form) {
                case DENSE -> dense;
                case FRACTAL_NZ -> own(dense.toFormat(Format.FRACTAL_NZ));
                case TRANSPOSED -> {
                    Tensor view = own(group.device().zeros(dense.dtype(), 2, dense.numel() / 2))
                            .transpose(0, 1);
                    view.copyFrom(dense);
                    yield view;
                }
            };
        }

        private Tensor own(Tensor tensor) {
            tensors.add(tensor);
            return tensor;
        }

        private void compare(float[] values, IntUnaryOperator expected) {
            for (int i = 0; i < values.length; i++) {
                if ((double) values[i] == expected.applyAsInt(i)) continue;
                throw new AssertionError("%s on %s: value %d is %s, not %d"
                        .formatted(turn, group, i, values[i], expected.applyAsInt(i)));
            }
        }
    }
}
