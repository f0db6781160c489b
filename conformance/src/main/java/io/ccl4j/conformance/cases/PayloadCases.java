package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.BOOL;
import static io.ccl4j.DType.FLOAT16;
import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.INT8;
import static io.ccl4j.conformance.cases.Fixtures.TYPES;
import static io.ccl4j.conformance.cases.Fixtures.WIDTHS;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;

import io.ccl4j.Batch;
import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.conformance.reference.TensorData;
import io.ccl4j.conformance.reference.TensorLayout;
import io.ccl4j.format.Format;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Every kind of tensor arrives bit for bit: sent alone, in a list, and in a batch. */
final class PayloadCases {
    private static final List<DType> CORE = List.of(FLOAT32, FLOAT16, INT8, BOOL);

    @SuppressWarnings("ArrayRecordComponent") // never compared
    private record Payload(DType type, TensorLayout from, TensorLayout to, long... shape) {
        TensorData data(RankContext rank, int key) {
            return rank.random(key, type, shape);
        }

        @Override
        public String toString() {
            return type + Arrays.toString(shape) + " from " + from + " to " + to;
        }
    }

    /** A family of payloads. The function is told whether the suite runs at full depth. */
    private record Kind(String name, Function<Boolean, Stream<Payload>> payloads) {
        List<Payload> of(RankContext rank) {
            return payloads.apply(rank.full()).toList();
        }
    }

    private PayloadCases() {}

    static List<Case> all() {
        List<Kind> kinds = List.of(
                new Kind("a 2x2 bool tensor", _ -> Stream.of(new Payload(BOOL, PLAIN, PLAIN, 2, 2))),
                new Kind("a 2x2 float32 tensor", _ -> Stream.of(new Payload(FLOAT32, PLAIN, PLAIN, 2, 2))),
                new Kind("2x2 with FRACTAL_NZ on either side or both", _ -> eitherSide(NZ, CORE, 2, 2)),
                new Kind("31x31 with FRACTAL_NZ on either side or both", _ -> eitherSide(NZ, CORE, 31, 31)),
                new Kind("2x3x17x33 with FRACTAL_NZ on either side or both", _ -> eitherSide(NZ, CORE, 2, 3, 17, 33)),
                new Kind("more than the communicator's buffer holds", PayloadCases::large),
                new Kind("every type", _ -> TYPES.stream().map(type -> new Payload(type, PLAIN, PLAIN, 5, 7))),
                new Kind("every format", PayloadCases::formats),
                new Kind("views with offsets, gaps and swapped dimensions", PayloadCases::views),
                new Kind("empty and 0-dimensional tensors", _ -> degenerate()),
                new Kind("sizes on either side of each power of two", PayloadCases::sizes));
        List<Case> cases = new ArrayList<>();
        Consumer<Case> add = each -> cases.add(each.withSmallBuffers());
        kinds.forEach(kind -> add.accept(Case.on(2, "send", kind.name, rank -> alone(rank, kind.of(rank)))));
        kinds.forEach(kind -> add.accept(Case.onAll(2, "send list", kind.name, rank -> listed(rank, kind.of(rank)))));
        kinds.forEach(kind -> add.accept(Case.on(3, "ring", kind.name, rank -> ring(rank, kind.of(rank)))));
        return cases;
    }

    private static Stream<Payload> eitherSide(TensorLayout layout, List<DType> types, long... shape) {
        return types.stream()
                .flatMap(type -> Stream.of(
                        new Payload(type, layout, PLAIN, shape),
                        new Payload(type, PLAIN, layout, shape),
                        new Payload(type, layout, layout, shape)));
    }

    private static Stream<Payload> large(boolean full) {
        return Stream.concat(
                Stream.of(new Payload(FLOAT32, PLAIN, PLAIN, 1031, 517), new Payload(BOOL, PLAIN, PLAIN, 2_100_001)),
                full ? eitherSide(NZ, CORE, 1031, 1033) : eitherSide(NZ, List.of(FLOAT32), 1031, 517));
    }

    private static Stream<Payload> formats(boolean full) {
        return Stream.of(Format.values())
                .flatMap(format -> eitherSide(
                        TensorLayout.of(format), full ? TYPES : List.of(INT8, FLOAT32), TensorLayout.shapeFor(format)));
    }

    private static Stream<Payload> views(boolean full) {
        List<TensorLayout> layouts =
                Stream.concat(TensorLayout.VIEWS.stream(), Stream.of(NZ)).toList();
        return (full ? WIDTHS : List.of(FLOAT16))
                .stream()
                        .flatMap(type -> layouts.stream()
                                .flatMap(from -> layouts.stream().map(to -> new Payload(type, from, to, 2, 5, 19))));
    }

    private static Stream<Payload> degenerate() {
        return Stream.of(BOOL, FLOAT32)
                .flatMap(type -> Stream.of(
                        new Payload(type, PLAIN, PLAIN, 0),
                        new Payload(type, PLAIN, PLAIN),
                        new Payload(type, NZ, NZ, 3, 0, 5),
                        new Payload(type, TensorLayout.OFFSET, TensorLayout.SPACED),
                        new Payload(type, TensorLayout.TRANSPOSED, TensorLayout.OFFSET, 0, 4),
                        new Payload(type, PLAIN, PLAIN, 1)));
    }

    private static Stream<Payload> sizes(boolean full) {
        return IntStream.rangeClosed(1, full ? 23 : 17)
                .flatMap(power -> IntStream.of((1 << power) - 1, 1 << power, (1 << power) + 1))
                .distinct()
                .mapToObj(count -> new Payload(INT8, PLAIN, count < 1 << 18 ? TensorLayout.OFFSET : PLAIN, count));
    }

    private static void alone(RankContext rank, List<Payload> payloads) {
        for (Payload payload : payloads) {
            rank.step(payload, () -> {
                TensorData data = payload.data(rank, 0);
                if (rank.id() == 1) rank.group().send(rank.input(data, payload.from), 0);
                else rank.group().recv(rank.output(data, payload.to), 1);
            });
        }
    }

    /** Sends the payloads as async lists with a tag, on a subgroup of ranks 0 and 1. */
    private static void listed(RankContext rank, List<Payload> payloads) {
        if (rank.id() > 1) return;
        try (ProcessGroup pair = rank.group().newGroup(0, 1)) {
            inThrees(rank, payloads, some -> {
                if (pair.rank() == 1)
                    pair.async().send(inputs(rank, some, 1), 0, 1).await();
                else pair.async().recv(outputs(rank, some, 1), 1, 1).await();
            });
        }
    }

    private static void ring(RankContext rank, List<Payload> payloads) {
        int next = (rank.id() + 1) % rank.size();
        int previous = Math.floorMod(rank.id() - 1, rank.size());
        inThrees(rank, payloads, some -> {
            Batch batch = rank.group().batch();
            batch.send(inputs(rank, some, rank.id()), next).recv(outputs(rank, some, previous), previous);
            batch.submit().await();
        });
    }

    private static void inThrees(RankContext rank, List<Payload> payloads, Consumer<List<Payload>> action) {
        for (int i = 0; i < payloads.size(); i += 3) {
            List<Payload> some = payloads.subList(i, Math.min(i + 3, payloads.size()));
            rank.step(some, () -> action.accept(some));
        }
    }

    private static List<Tensor> inputs(RankContext rank, List<Payload> some, int sender) {
        return IntStream.range(0, some.size())
                .mapToObj(i -> rank.input(some.get(i).data(rank, 3 * sender + i), some.get(i).from))
                .toList();
    }

    private static List<Tensor> outputs(RankContext rank, List<Payload> some, int sender) {
        return IntStream.range(0, some.size())
                .mapToObj(i -> rank.output(some.get(i).data(rank, 3 * sender + i), some.get(i).to))
                .toList();
    }
}
