package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.BFLOAT16;
import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.conformance.cases.Checks.check;
import static io.ccl4j.conformance.cases.Checks.equal;
import static io.ccl4j.conformance.cases.Checks.fails;
import static io.ccl4j.conformance.cases.Checks.refused;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.DType;
import io.ccl4j.Envelope;
import io.ccl4j.MismatchException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.conformance.reference.Positions;
import io.ccl4j.conformance.reference.TensorData;
import io.ccl4j.conformance.reference.TensorLayout;
import io.ccl4j.format.Format;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CancellationException;

/** The chosen blocks of a pool travel as one ordinary message, from rank 0 to rank 1. */
final class BlockCases {
    private static final String TOPIC = "blocks";

    /** Out of order, with a run, and with a repeat, which only a send may have. */
    private static final long[] SENT = {4, 0, 1, 4};

    private static final long[] RECEIVED = {5, 6, 2, 0};

    private BlockCases() {}

    static List<Case> all() {
        return List.of(
                Case.on(2, TOPIC, "the two ends may differ in ids, pool size and format", BlockCases::layouts),
                Case.on(
                        2,
                        TOPIC,
                        "every format that has a batch dimension, and every element size",
                        BlockCases::formats),
                Case.on(2, TOPIC, "a pool may be a view of an internal format, at any offset", BlockCases::views),
                Case.on(2, TOPIC, "they meet a plain send or recv, a probe and a recvAny", BlockCases::ordinary),
                Case.on(2, TOPIC, "many receives into one pool match by tag, in any order", BlockCases::tags),
                Case.on(2, TOPIC, "a cancelled receive leaves its blocks as they were", BlockCases::cancelled),
                Case.on(2, TOPIC, "another number of blocks is a mismatch", BlockCases::mismatch),
                Case.on(2, TOPIC, "a bad id or pool is refused, and nothing is sent", BlockCases::refusals));
    }

    private static long[] pool(long blocks, long... block) {
        long[] shape = new long[block.length + 1];
        shape[0] = blocks;
        System.arraycopy(block, 0, shape, 1, block.length);
        return shape;
    }

    private static Positions blocksOf(TensorData pool, long... ids) {
        return Positions.all(pool.shape()).indexed(0, ids);
    }

    private static void pass(RankContext rank, DType type, TensorLayout from, TensorLayout to, long... block) {
        rank.step(type + Arrays.toString(block) + " from " + from + " to " + to, () -> {
            TensorData source = rank.random(0, type, pool(5, block));
            TensorData before = rank.random(1, type, pool(7, block));
            TensorData after = blocksOf(before, RECEIVED)
                    .write(before, blocksOf(source, SENT).read(source));
            if (rank.id() == 0) rank.group().sendBlocks(rank.input(source, from), SENT, 1);
            else rank.group().recvBlocks(rank.inPlace(before, after, to), RECEIVED, 0);
        });
    }

    private static void layouts(RankContext rank) {
        pass(rank, BFLOAT16, NZ, NZ, 16, 32);
        pass(rank, BFLOAT16, NZ, NZ, 2, 5, 19);
        for (TensorLayout view : TensorLayout.VIEWS) {
            pass(rank, BFLOAT16, NZ, view, 5, 19);
            pass(rank, BFLOAT16, view, NZ, 5, 19);
        }
        pass(rank, INT32, PLAIN, PLAIN);
        pass(rank, INT32, NZ, NZ, 0, 3);
    }

    private static void formats(RankContext rank) {
        for (Format format : Format.values()) {
            if (!format.isInternal() || format == Format.FRACTAL_Z || format == Format.FRACTAL_Z_3D) continue;
            long[] shape = TensorLayout.shapeFor(format);
            long[] block = format.base() == Format.ND ? shape : Arrays.copyOfRange(shape, 1, shape.length);
            pass(rank, BFLOAT16, TensorLayout.of(format), TensorLayout.of(format), block);
        }
        for (DType type : Fixtures.WIDTHS) pass(rank, type, NZ, PLAIN, 3, 5);
    }

    /** A cache of [layers, blocks, rows, columns]: one layer, all layers, and some rows of one layer. */
    private static void views(RankContext rank) {
        TensorData source = rank.random(0, BFLOAT16, 3, 7, 5, 19);
        Positions all = Positions.all(source.shape());
        ProcessGroup group = rank.group();
        if (rank.id() == 0) {
            Tensor cache = rank.input(source, NZ);
            group.sendBlocks(cache.select(0, 1), SENT, 1);
            group.sendBlocks(cache.transpose(0, 1), new long[] {6, 2}, 1);
            group.sendBlocks(cache.select(0, 2).narrow(1, 1, 3), SENT, 1);
            return;
        }
        TensorData before = rank.random(1, BFLOAT16, source.shape());
        TensorData after = all.indexed(0, 2)
                .indexed(1, RECEIVED)
                .write(before, all.indexed(0, 1).indexed(1, SENT).read(source));
        after = all.indexed(1, 1, 3).write(after, all.indexed(1, 6, 2).read(source));
        after = all.indexed(0, 0)
                .indexed(1, RECEIVED)
                .narrow(2, 2, 3)
                .write(after, all.indexed(0, 2).indexed(1, SENT).narrow(2, 1, 3).read(source));
        Tensor cache = rank.inPlace(before, after, NZ);
        group.recvBlocks(cache.select(0, 2), RECEIVED, 0);
        group.recvBlocks(cache.transpose(0, 1), new long[] {1, 3}, 0);
        group.recvBlocks(cache.select(0, 0).narrow(1, 2, 3), RECEIVED, 0);
    }

    private static void ordinary(RankContext rank) {
        TensorData source = rank.random(0, BFLOAT16, 5, 5, 19);
        TensorData message = blocksOf(source, SENT).read(source);
        ProcessGroup group = rank.group();
        if (rank.id() == 0) {
            Tensor pool = rank.input(source, NZ);
            group.sendBlocks(pool, SENT, 1, 7);
            group.sendBlocks(pool, SENT, 1, 8);
            group.send(rank.input(message, PLAIN), 1, 9);
            group.sendBlocks(pool, new long[0], 1);
            return;
        }
        group.recv(rank.output(message, PLAIN), 0, 7);
        var expected = new Envelope(0, 8, BFLOAT16, message.count());
        equal("the probe", group.probe(group.timeout()).orElseThrow(), expected);
        equal("the envelope", group.recvAny(rank.output(message, NZ)), expected);
        TensorData before = rank.random(1, BFLOAT16, 7, 5, 19);
        Tensor pool = rank.inPlace(before, blocksOf(before, RECEIVED).write(before, message), NZ);
        group.recvBlocks(pool, RECEIVED, 0, 9);
        group.recvBlocks(pool, new long[0], 0);
    }

    /** One array holds the ids of all the calls in turn, so a call must not keep it. */
    private static void tags(RankContext rank) {
        int messages = 8;
        TensorData data = rank.random(0, BFLOAT16, 2L * messages, 5, 19);
        Tensor pool = rank.id() == 0 ? rank.input(data, NZ) : rank.output(data, NZ);
        List<Work> works = new ArrayList<>();
        long[] ids = new long[2];
        for (int i = 0; i < messages; i++) {
            int tag = rank.id() == 0 ? i : messages - 1 - i;
            ids[0] = (long) messages + tag;
            ids[1] = tag;
            works.add(
                    rank.id() == 0
                            ? rank.group().async().sendBlocks(pool, ids, 1, tag)
                            : rank.group().async().recvBlocks(pool, ids, 0, tag));
        }
        works.forEach(Work::await);
    }

    /** The send is too large for any backend to buffer, so it too can be taken back. */
    private static void cancelled(RankContext rank) {
        Tensor pool = rank.input(rank.random(2, FLOAT32, 7, 65, 256), NZ);
        Work work = rank.id() == 0
                ? rank.group().async().sendBlocks(pool, SENT, 1, 3)
                : rank.group().async().recvBlocks(pool, RECEIVED, 0);
        check(work.cancel(), "cancel() is false for blocks that have met no partner");
        fails(CancellationException.class, work::await);
        rank.storeBarrier();
        pass(rank, BFLOAT16, NZ, NZ, 5, 19);
    }

    private static void mismatch(RankContext rank) {
        Tensor pool = rank.input(rank.random(0, INT32, 7, 2, 5), NZ);
        try (ProcessGroup doomed = rank.group().newGroup()) {
            if (rank.id() == 0) doomed.async().sendBlocks(pool, SENT, 1);
            else fails(MismatchException.class, () -> doomed.recvBlocks(pool, new long[] {1, 2, 3}, 0), "40", "30");
            rank.storeBarrier();
        }
    }

    private static void refusals(RankContext rank) {
        ProcessGroup group = rank.group();
        int peer = 1 - rank.id();
        Tensor pool = rank.input(rank.random(0, BFLOAT16, 4, 5, 19), NZ);
        refused(() -> group.sendBlocks(pool, new long[] {0, 4}, peer), "id 4", "out of range");
        refused(() -> group.recvBlocks(pool, new long[] {-1}, peer), "id -1", "out of range");
        refused(() -> group.async().recvBlocks(pool, new long[] {1, 3, 1}, peer), "id 1", "repeated");
        refused(() -> group.sendBlocks(pool, new long[] {0}, rank.id()), "itself");
        refused(() -> group.sendBlocks(pool, new long[] {0}, peer, -1), "tag");
        refused(() -> group.sendBlocks(rank.own(rank.device().scalar(INT32, 1)), new long[] {0}, peer), "scalar");
        refused(() -> group.sendBlocks(pool.select(0, 0), new long[] {0}, peer), "batch dimension", "FRACTAL_NZ");
        Tensor weights = rank.own(rank.device().zeros(BFLOAT16, Format.FRACTAL_Z, 4, 3, 2, 2));
        refused(() -> group.recvBlocks(weights, new long[] {0}, peer), "batch dimension", "FRACTAL_Z");
        refused(() -> group.send(pool.select(0, 1), peer), Checks.OFFSET_RULE, "sendBlocks", "recvBlocks");
        Fixtures.stillWorks(rank, group);
    }
}
