package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.BFLOAT16;
import static io.ccl4j.DType.BOOL;
import static io.ccl4j.DType.FLOAT16;
import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.FLOAT64;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.DType.INT8;
import static io.ccl4j.conformance.cases.Fixtures.TYPES;
import static io.ccl4j.conformance.cases.Fixtures.WIDTHS;
import static io.ccl4j.conformance.reference.TensorLayout.NZ;
import static io.ccl4j.conformance.reference.TensorLayout.OFFSET;
import static io.ccl4j.conformance.reference.TensorLayout.PLAIN;
import static io.ccl4j.conformance.reference.TensorLayout.SPACED;
import static io.ccl4j.conformance.reference.TensorLayout.TRANSPOSED;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.conformance.cases.CallSpec.Arrangement;
import io.ccl4j.conformance.cases.CallSpec.TensorSpec;
import io.ccl4j.conformance.reference.Reduction;
import io.ccl4j.conformance.reference.TensorLayout;
import io.ccl4j.format.Format;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Tests each collective by varying one parameter at a time, and then with random combinations of all parameters. At
 * full depth, most sweeps try every {@link TensorSpec} in every arrangement. At quick depth the arrangements take
 * turns.
 */
final class Sweeps {
    private static final List<TensorLayout> LAYOUTS = List.of(PLAIN, OFFSET, SPACED, TRANSPOSED, NZ);

    private final CollectiveSpec collective;

    private Sweeps(CollectiveSpec collective) {
        this.collective = collective;
    }

    static List<Case> all() {
        return CollectiveSpec.ALL.stream()
                .map(Sweeps::new)
                .flatMap(Sweeps::cases)
                .toList();
    }

    private Stream<Case> cases() {
        return Stream.of(
                sweep("every arrangement and root, blocking and async", this::arrangements),
                sweep(collective.reduces() ? "every reduction of every type" : "every type", this::types),
                sweep("every format", this::formats),
                sweep("views with offsets, gaps and swapped dimensions", this::views),
                sweep("empty and 0-dimensional tensors", this::degenerate),
                sweep("sizes around the powers of two", this::sizes),
                sweep("several MiB, more than the communicator's buffer", this::large)
                        .withSmallBuffers(),
                sweep("random combinations on groups of each size", this::groupSizes));
    }

    private Case sweep(String description, Case.Body body) {
        return Case.onAll(1, collective.name(), description, body);
    }

    private void arrangements(RankContext rank) {
        int number = 0;
        for (Arrangement arrangement : collective.arrangements()) {
            for (boolean async : List.of(false, true)) {
                for (int root = 0; root < rank.size(); root++, number++) {
                    collective.run(rank, new CallSpec(number, TensorSpec.plain(FLOAT32, 2, 3), arrangement, async));
                }
            }
        }
    }

    /** Large tensors take other algorithms, and so other kernels. */
    private void types(RankContext rank) {
        run(rank, rank.full(), TYPES.stream().flatMap(type -> withEachOp(TensorSpec.plain(type, 67))));
        if (!rank.full()) return;
        run(rank, false, TYPES.stream().flatMap(type -> withEachOp(plainOf(rank, type, 80_000))));
    }

    private void formats(RankContext rank) {
        List<TensorSpec> tensorSpecs = new ArrayList<>();
        for (Format format : Format.values()) {
            TensorLayout layout = TensorLayout.of(format);
            for (DType type : WIDTHS) {
                TensorSpec tensors = TensorSpec.plain(type, TensorLayout.shapeFor(format));
                tensorSpecs.add(
                        tensorSpecs.size() % 5 < 2 ? tensors.between(layout, layout) : tensors.between(layout, PLAIN));
                tensorSpecs.add(tensors.between(PLAIN, layout));
            }
        }
        // Each format has 12 entries, so a step of 11 samples a different entry of each format.
        int step = rank.full() ? 1 : 11;
        run(
                rank,
                false,
                IntStream.range(0, tensorSpecs.size())
                        .filter(i -> i % step == 0)
                        .mapToObj(tensorSpecs::get));
        run(rank, true, Stream.of(TensorSpec.plain(FLOAT16, 31, 31).between(NZ, NZ)));
    }

    private void views(RankContext rank) {
        TensorSpec tensors = TensorSpec.plain(FLOAT32, 2, 5, 3);
        run(rank, rank.full(), LAYOUTS.stream().flatMap(from -> LAYOUTS.stream().map(to -> tensors.between(from, to))));
    }

    private void degenerate(RankContext rank) {
        run(
                rank,
                true,
                Stream.of(
                        TensorSpec.plain(FLOAT32, 0).with(ReduceOp.AVG),
                        TensorSpec.plain(FLOAT32),
                        TensorSpec.plain(BOOL, 3, 0, 5).between(NZ, TRANSPOSED),
                        TensorSpec.plain(DType.INT64).between(OFFSET, SPACED).with(ReduceOp.BOR),
                        TensorSpec.plain(INT8, 0, 4).between(OFFSET, NZ),
                        TensorSpec.plain(INT8, 1)));
    }

    private void sizes(RankContext rank) {
        int most = (1 << 20) / piecesOn(rank);
        LongStream counts = IntStream.rangeClosed(1, 20)
                .mapToLong(power -> 1L << power)
                .filter(count -> count <= most)
                .flatMap(count -> rank.full()
                        ? LongStream.of(count - 1, count, count + 1)
                        : LongStream.of(count + Long.numberOfTrailingZeros(count) % 3 - 1));
        run(rank, false, counts.mapToObj(count -> TensorSpec.plain(count % 2 == 0 ? INT32 : FLOAT32, count)));
    }

    private void large(RankContext rank) {
        int bytes = 5 << 20;
        run(rank, rank.full(), Stream.of(plainOf(rank, FLOAT32, bytes)));
        int rows = bytes / 2 / 961 / piecesOn(rank);
        Stream<TensorSpec> tensorSpecs = Stream.of(
                plainOf(rank, INT8, bytes).with(ReduceOp.MAX),
                plainOf(rank, BFLOAT16, bytes).with(ReduceOp.AVG),
                TensorSpec.plain(FLOAT16, rows, 961).between(NZ, TRANSPOSED),
                plainOf(rank, INT32, bytes).with(ReduceOp.BXOR).between(OFFSET, SPACED),
                plainOf(rank, FLOAT64, 4 * bytes).with(ReduceOp.premulSum(0.3)));
        run(rank, false, tensorSpecs.limit(rank.full() ? Long.MAX_VALUE : 2));
    }

    /** The groups take the last ranks, in reverse, so that no rank has the number that it has in the world. */
    private void groupSizes(RankContext rank) {
        int all = rank.size();
        for (int size = 1; size <= all; size = size < 8 || size == all ? size + 1 : Math.min(2 * size - 1, all)) {
            rank.storeBarrier();
            if (rank.id() < all - size) continue;
            int[] members = IntStream.range(0, size).map(i -> all - 1 - i).toArray();
            rank.within(rank.group().newGroup(members), () -> {
                var random = new SplittableRandom(rank.seed(collective.name().hashCode() + all));
                run(rank, false, Stream.generate(() -> randomTensors(random)).limit(rank.full() ? 30 : 6));
            });
        }
    }

    private TensorSpec randomTensors(SplittableRandom random) {
        long rows = random.nextInt(1, 1 << random.nextInt(1, 9));
        TensorSpec tensors = TensorSpec.plain(pick(random, TYPES), rows, random.nextInt(1, 70))
                .between(pick(random, LAYOUTS), pick(random, LAYOUTS));
        return pick(random, withEachOp(tensors).toList());
    }

    private static <T> T pick(SplittableRandom random, List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private Stream<TensorSpec> withEachOp(TensorSpec tensors) {
        if (!collective.reduces()) return Stream.of(tensors);
        return Reduction.OPS.stream()
                .filter(op -> Reduction.isDefined(op, tensors.type()))
                .map(tensors::with);
    }

    /** An odd number of elements, which make about so many bytes on each rank. */
    private TensorSpec plainOf(RankContext rank, DType type, int bytes) {
        return TensorSpec.plain(type, (bytes / type.byteSize() / piecesOn(rank)) | 1);
    }

    private int piecesOn(RankContext rank) {
        return collective.perRank() ? rank.size() : 1;
    }

    private void run(RankContext rank, boolean inEveryArrangement, Stream<TensorSpec> tensorSpecs) {
        int number = 0;
        for (TensorSpec tensors : tensorSpecs.toList()) {
            List<Arrangement> fitting =
                    collective.arrangements().stream().filter(tensors::fits).toList();
            int count = fitting.size();
            for (Arrangement each : inEveryArrangement ? fitting : List.of(fitting.get(number % count))) {
                collective.run(rank, new CallSpec(number, tensors, each, number / count % 2 == 1));
                number++;
            }
        }
    }
}
