package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.FLOAT16;
import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.DType.INT8;
import static io.ccl4j.conformance.cases.Checks.OFFSET_RULE;
import static io.ccl4j.conformance.cases.Checks.check;
import static io.ccl4j.conformance.cases.Checks.equal;
import static io.ccl4j.conformance.cases.Checks.fails;
import static io.ccl4j.conformance.cases.Checks.refused;
import static io.ccl4j.conformance.cases.Fixtures.HEAD_START;
import static io.ccl4j.conformance.cases.Fixtures.TYPES;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.AsyncGroup;
import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.MismatchException;
import io.ccl4j.OperationRecord;
import io.ccl4j.Pending;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.TensorList;
import io.ccl4j.Work;
import io.ccl4j.conformance.reference.TensorData;
import io.ccl4j.conformance.reference.TensorLayout;
import io.ccl4j.format.Format;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Tensors sent with {@code sendTensors} arrive with their types, shapes, strides and formats, which the receiver does
 * not know beforehand.
 */
final class SendTensorsCases {
    private static final String TOPIC = "sendTensors";
    private static final String SIZE_LIMIT = "CCL4J_MAX_MESSAGE_MIB";
    private static final int MOST_TENSORS = 65_536;
    private static final int MOST_DIMENSIONS = 32;

    /** A view of a 3x5 matrix: how to make it, and where its elements are in the matrix. */
    private record MatrixView(
            String name,
            UnaryOperator<Tensor> view,
            int first,
            int rows,
            int columns,
            int rowStride,
            int columnStride) {
        TensorData of(TensorData matrix) {
            List<TensorData> elements = IntStream.range(0, rows * columns)
                    .mapToObj(i -> matrix.slice(first + i / columns * rowStride + i % columns * columnStride))
                    .toList();
            return TensorData.concat(elements).reshape(rows, columns);
        }
    }

    /** One tensor of a list, which is not a view. */
    private record Item(TensorData data, TensorLayout layout) {}

    private SendTensorsCases() {}

    static List<Case> all() {
        List<MatrixView> matrixViews = List.of(
                new MatrixView("whole", t -> t, 0, 3, 5, 5, 1),
                new MatrixView("transposed", t -> t.transpose(0, 1), 0, 5, 3, 1, 5),
                new MatrixView("rows 1 to 2", t -> t.narrow(0, 1, 2), 5, 2, 5, 5, 1),
                new MatrixView(
                        "rows 1 to 2 of the transpose", t -> t.transpose(0, 1).narrow(0, 1, 2), 1, 2, 3, 1, 5));
        List<Case> cases = new ArrayList<>();
        for (MatrixView matrixView : matrixViews) {
            cases.add(Case.on(
                    2, TOPIC, "3x5 there and back, " + matrixView.name, rank -> thereAndBack(rank, matrixView)));
        }
        cases.addAll(List.of(
                Case.onAll(
                        2,
                        TOPIC,
                        "a list of every type and format passes along all ranks",
                        SendTensorsCases::alongAllRanks),
                Case.on(2, TOPIC, "views keep their strides, and lose their offset", SendTensorsCases::views),
                Case.on(2, TOPIC, "an exchange takes lists of any length and size", SendTensorsCases::exchange)
                        .withSmallBuffers(),
                Case.on(2, TOPIC, "async lists arrive in order, among plain messages", SendTensorsCases::inOrder),
                Case.on(2, TOPIC, "the limits are reached, and one more is refused", SendTensorsCases::limits),
                Case.on(2, TOPIC, "the receiver holds the header to its own limit", SendTensorsCases::ownLimit),
                Case.on(2, TOPIC, "a plain call that meets it is a mismatch", SendTensorsCases::meetsPlainCall)));
        return cases;
    }

    private static void thereAndBack(RankContext rank, MatrixView matrixView) throws Exception {
        ProcessGroup group = rank.group();
        var first = new CompletableFuture<OperationRecord>();
        group.addListener(first::complete);
        TensorData matrix = rank.random(0, FLOAT32, 3, 5);
        TensorData viewed = matrixView.of(matrix);
        if (rank.id() == 0) group.sendTensors(List.of(matrixView.view.apply(rank.input(matrix, PLAIN))), 1);
        try (TensorList received = group.recvTensors(1 - rank.id())) {
            equal("the number of tensors", received.size(), 1);
            Fixtures.holds(received.getFirst(), viewed, matrixView.rowStride, matrixView.columnStride);
            equal("the offset", received.getFirst().storageOffset(), 0L);
            if (rank.id() == 1) group.sendTensors(received, 0);
        }
        if (rank.id() == 1) return;
        long sent = first.get(group.timeout().toSeconds(), TimeUnit.SECONDS).bytes();
        equal("the number of bytes sent", sent, (long) viewed.bytes().length);
    }

    private static void alongAllRanks(RankContext rank) {
        List<Item> items = new ArrayList<>();
        TYPES.forEach(type -> items.add(new Item(rank.random(items.size(), type, 2, 3), PLAIN)));
        items.add(new Item(TensorData.zeros(FLOAT32, 3, 0, 5), PLAIN));
        items.add(new Item(TensorData.zeros(FLOAT16, 0, 4), NZ));
        items.add(new Item(rank.random(items.size(), INT32), PLAIN));
        items.add(new Item(rank.random(items.size(), FLOAT16, 32, 48), NZ));
        for (Format format : Format.values()) {
            items.add(new Item(
                    rank.random(items.size(), FLOAT16, TensorLayout.shapeFor(format)), TensorLayout.of(format)));
        }

        if (rank.id() == 0) {
            rank.group().sendTensors(inputs(rank, items), 1);
            return;
        }
        try (TensorList received = rank.group().recvTensors(rank.id() - 1)) {
            if (rank.id() + 1 < rank.size()) rank.group().sendTensors(received, rank.id() + 1);
            verify(rank, received, items);
        }
    }

    private static void views(RankContext rank) {
        TensorData data = rank.random(0, FLOAT16, 2, 5, 19);
        List<Tensor> views = TensorLayout.VIEWS.stream()
                .map(layout -> rank.input(data, layout))
                .toList();
        if (rank.id() == 0) {
            rank.group().sendTensors(views, 1);
            return;
        }
        try (TensorList received = rank.group().recvTensors(0)) {
            for (int i = 0; i < views.size(); i++) {
                Fixtures.holds(received.get(i), data, views.get(i).strides());
                equal("the offset", received.get(i).storageOffset(), 0L);
            }
        }
    }

    private static void exchange(RankContext rank) {
        int peer = 1 - rank.id();
        long[][] countAndRows = {{0, 0, 1}, {0, 2, 1}, {3, 1, 1}, {2, 2, 30_011}, {150, 149, 1}};
        for (long[] round : countAndRows) {
            rank.step(Arrays.toString(round), () -> {
                List<Tensor> mine = inputs(rank, items(rank, rank.id(), round[rank.id()], round[2]));
                try (TensorList theirs = rank.id() == 0
                        ? rank.group().exchangeTensors(mine, peer)
                        : rank.group().async().exchangeTensors(mine, peer).result()) {
                    verify(rank, theirs, items(rank, peer, round[peer], round[2]));
                }
            });
        }
    }

    private static void inOrder(RankContext rank) throws Exception {
        AsyncGroup async = rank.group().async();
        List<Item> first = items(rank, 0, 2, 30_011);
        TensorData between = rank.random(1, INT32, 7);
        List<Item> second = items(rank, 2, 3, 1);
        if (rank.id() == 0) {
            rank.storeBarrier();
            List<Work> works = List.of(
                    async.sendTensors(inputs(rank, first), 1),
                    async.send(rank.input(between, PLAIN), 1),
                    async.sendTensors(inputs(rank, second), 1));
            works.forEach(Work::await);
            return;
        }
        Pending<TensorList> early = async.recvTensors(0);
        Work plain = async.recv(rank.output(between, PLAIN), 0);
        Pending<TensorList> late = async.recvTensors(0);
        fails(CclTimeoutException.class, () -> early.await(HEAD_START));
        rank.storeBarrier();
        try (TensorList two = late.toFuture().get(2 * rank.group().timeout().toSeconds(), TimeUnit.SECONDS);
                TensorList one = early.result()) {
            plain.await();
            check(two.equals(late.result()), "result() and the future give different tensors");
            verify(rank, one, first);
            verify(rank, two, second);
        }
    }

    private static void limits(RankContext rank) {
        try (ProcessGroup group = rank.group().newGroup(Map.of(SIZE_LIMIT, "1"))) {
            int peer = 1 - rank.id();
            Tensor empty = rank.own(rank.device().zeros(INT8, 0));
            Tensor one = rank.own(rank.device().zeros(INT8, 1));
            Tensor mebibyte = rank.own(rank.device().zeros(INT8, 1 << 20));
            Tensor blocked = rank.own(rank.device().zeros(FLOAT16, Format.FRACTAL_NZ, 32, 16));
            refused(() -> group.sendTensors(Collections.nCopies(MOST_TENSORS + 1, empty), peer), "limit");
            refused(() -> group.sendTensors(List.of(one.view(ones(MOST_DIMENSIONS + 1))), peer), "dimensions");
            refused(() -> group.exchangeTensors(List.of(mebibyte, one), peer), SIZE_LIMIT);
            refused(() -> group.sendTensors(List.of(one, blocked.narrow(0, 16, 16)), peer), OFFSET_RULE);
            refused(() -> group.sendTensors(List.of(one), rank.id()));
            refused(() -> group.recvTensors(2), "2");

            long[] deepest = ones(MOST_DIMENSIONS);
            deepest[0] = mebibyte.numel();
            List<Tensor> most = new ArrayList<>(Collections.nCopies(rank.full() ? MOST_TENSORS : 1000, empty));
            most.set(0, mebibyte.view(deepest));
            if (rank.id() == 0) {
                group.sendTensors(most, 1);
            } else {
                try (TensorList received = group.recvTensors(0)) {
                    equal("the number of tensors", received.size(), most.size());
                    equal("the number of dimensions", received.getFirst().shape().length, MOST_DIMENSIONS);
                }
            }
            Fixtures.stillWorks(rank, group);
        }
    }

    private static void ownLimit(RankContext rank) {
        try (ProcessGroup doomed = rank.group().newGroup(Map.of(SIZE_LIMIT, rank.id() == 0 ? "2" : "1"))) {
            Tensor large = rank.own(rank.device().zeros(INT8, 2 << 20));
            if (rank.id() == 0) mayFail(() -> doomed.sendTensors(List.of(large), 1));
            else fails(CclException.class, () -> doomed.recvTensors(0), SIZE_LIMIT, "rank 0");
            rank.storeBarrier();
        }
        Fixtures.stillWorks(rank, rank.group());
    }

    private static void meetsPlainCall(RankContext rank) {
        Tensor tensor = rank.tensor(TensorData.zeros(INT32, 4), PLAIN);
        for (boolean senderDescribes : List.of(true, false)) {
            try (ProcessGroup doomed = rank.group().newGroup()) {
                if (rank.id() == 0 && senderDescribes) mayFail(() -> doomed.sendTensors(List.of(tensor), 1));
                else if (rank.id() == 0) mayFail(() -> doomed.send(tensor, 1));
                else if (senderDescribes) fails(MismatchException.class, () -> doomed.recv(tensor, 0), "sendTensors");
                else fails(MismatchException.class, () -> doomed.recvTensors(0), "recvTensors");
                rank.storeBarrier();
            }
        }
        Fixtures.stillWorks(rank, rank.group());
    }

    /**
     * Runs a send that the receiver rejects. The send may succeed if the backend buffers it. If it fails, it must do so
     * before the timeout.
     */
    private static void mayFail(Runnable send) {
        try {
            send.run();
        } catch (CclException e) {
            if (e instanceof CclTimeoutException) throw e;
        }
    }

    private static long[] ones(int count) {
        return LongStream.generate(() -> 1).limit(count).toArray();
    }

    /** Types and sizes differ along the list. */
    private static List<Item> items(RankContext rank, int key, long count, long rows) {
        return IntStream.range(0, (int) count)
                .mapToObj(i -> new Item(
                        rank.random(1000 * key + i, TYPES.get((key + i) % TYPES.size()), rows, 19 + i % 3), PLAIN))
                .toList();
    }

    private static List<Tensor> inputs(RankContext rank, List<Item> items) {
        return items.stream().map(item -> rank.input(item.data, item.layout)).toList();
    }

    private static void verify(RankContext rank, List<Tensor> received, List<Item> items) {
        equal("the number of tensors", received.size(), items.size());
        for (int i = 0; i < items.size(); i++) {
            Item item = items.get(i);
            Tensor tensor = received.get(i);
            rank.step("tensor " + i + ", " + item.data + " " + item.layout, () -> {
                equal("the device", tensor.device(), rank.device());
                TensorData actual = item.layout.read(tensor);
                equal("the type and shape", actual.toString(), item.data.toString());
                item.data.check(actual);
            });
        }
    }
}
