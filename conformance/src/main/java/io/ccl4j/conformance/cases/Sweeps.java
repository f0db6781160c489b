package io.ccl4j.conformance.cases;

import static io.ccl4j.DType.BFLOAT16;
import static io.ccl4j.DType.BOOL;
import static io.ccl4j.DType.FLOAT16;
import static io.ccl4j.DType.FLOAT32;
import static io.ccl4j.DType.FLOAT64;
import static io.ccl4j.DType.INT32;
import static io.ccl4j.DType.INT8;
import static io.ccl4j.conformance.cases.Probes.TYPES;
import static io.ccl4j.conformance.cases.Probes.WIDTHS;
import static io.ccl4j.conformance.reference.Form.NZ;
import static io.ccl4j.conformance.reference.Form.OFFSET;
import static io.ccl4j.conformance.reference.Form.PLAIN;
import static io.ccl4j.conformance.reference.Form.SPACED;
import static io.ccl4j.conformance.reference.Form.TRANSPOSED;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.conformance.cases.Trial.Arrangement;
import io.ccl4j.conformance.cases.Trial.Load;
import io.ccl4j.conformance.reference.Form;
import io.ccl4j.conformance.reference.Reduction;
import io.ccl4j.format.Format;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Takes each collective along one axis at a time, and then through random combinations of all. At full depth every load
 * meets every arrangement; at quick depth the arrangements take turns.
 */
final class Sweeps {
    private static final List<Form> FORMS = List.of(PLAIN, OFFSET, SPACED, TRANSPOSED, NZ);

    private final Collective collective;

    private Sweeps(Collective collective) {
        this.collective = collective;
    }

    static List<Case> all() {
        return Collective.ALL.stream().map(Sweeps::new).flatMap(Sweeps::cases).toList();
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

    private Case sweep(String promise, Case.Body body) {
        return Case.onAll(1, collective.name(), promise, body);
    }

    private void arrangements(Rank rank) {
        int number = 0;
        for (Arrangement arrangement : collective.arrangements()) {
            for (boolean async : List.of(false, true)) {
                for (int root = 0; root < rank.size(); root++, number++) {
                    collective.run(rank, new Trial(number, Load.plain(FLOAT32, 2, 3), arrangement, async));
                }
            }
        }
    }

    /** Large tensors take other algorithms, and so other kernels. */
    private void types(Rank rank) {
        run(rank, rank.full(), TYPES.stream().flatMap(type -> withEachOp(Load.plain(type, 67))));
        if (!rank.full()) return;
        run(rank, false, TYPES.stream().flatMap(type -> withEachOp(plainOf(rank, type, 80_000))));
    }

    private void formats(Rank rank) {
        List<Load> loads = new ArrayList<>();
        for (Format format : Format.values()) {
            Form form = Form.of(format);
            for (DType type : WIDTHS) {
                Load load = Load.plain(type, Form.shapeFor(format));
                loads.add(loads.size() % 5 < 2 ? load.between(form, form) : load.between(form, PLAIN));
                loads.add(load.between(PLAIN, form));
            }
        }
        // Each format has 12 loads, so a step of 11 takes another one from each.
        int step = rank.full() ? 1 : 11;
        run(
                rank,
                false,
                IntStream.range(0, loads.size()).filter(i -> i % step == 0).mapToObj(loads::get));
        run(rank, true, Stream.of(Load.plain(FLOAT16, 31, 31).between(NZ, NZ)));
    }

    private void views(Rank rank) {
        Load load = Load.plain(FLOAT32, 2, 5, 3);
        run(rank, rank.full(), FORMS.stream().flatMap(from -> FORMS.stream().map(to -> load.between(from, to))));
    }

    private void degenerate(Rank rank) {
        run(
                rank,
                true,
                Stream.of(
                        Load.plain(FLOAT32, 0).with(ReduceOp.AVG),
                        Load.plain(FLOAT32),
                        Load.plain(BOOL, 3, 0, 5).between(NZ, TRANSPOSED),
                        Load.plain(DType.INT64).between(OFFSET, SPACED).with(ReduceOp.BOR),
                        Load.plain(INT8, 0, 4).between(OFFSET, NZ),
                        Load.plain(INT8, 1)));
    }

    private void sizes(Rank rank) {
        int most = (1 << 20) / piecesOn(rank);
        LongStream counts = IntStream.rangeClosed(1, 20)
                .mapToLong(power -> 1L << power)
                .filter(count -> count <= most)
                .flatMap(count -> rank.full()
                        ? LongStream.of(count - 1, count, count + 1)
                        : LongStream.of(count + Long.numberOfTrailingZeros(count) % 3 - 1));
        run(rank, false, counts.mapToObj(count -> Load.plain(count % 2 == 0 ? INT32 : FLOAT32, count)));
    }

    private void large(Rank rank) {
        int bytes = 5 << 20;
        run(rank, rank.full(), Stream.of(plainOf(rank, FLOAT32, bytes)));
        int rows = bytes / 2 / 961 / piecesOn(rank);
        Stream<Load> loads = Stream.of(
                plainOf(rank, INT8, bytes).with(ReduceOp.MAX),
                plainOf(rank, BFLOAT16, bytes).with(ReduceOp.AVG),
                Load.plain(FLOAT16, rows, 961).between(NZ, TRANSPOSED),
                plainOf(rank, INT32, bytes).with(ReduceOp.BXOR).between(OFFSET, SPACED),
                plainOf(rank, FLOAT64, 4 * bytes).with(ReduceOp.premulSum(0.3)));
        run(rank, false, loads.limit(rank.full() ? Long.MAX_VALUE : 2));
    }

    /** The groups take the last ranks, in reverse, so that no rank has the number that it has in the world. */
    private void groupSizes(Rank rank) {
        int all = rank.size();
        for (int size = 1; size <= all; size = size < 8 || size == all ? size + 1 : Math.min(2 * size - 1, all)) {
            rank.meet();
            if (rank.id() < all - size) continue;
            int[] members = IntStream.range(0, size).map(i -> all - 1 - i).toArray();
            rank.within(rank.group().newGroup(members), () -> {
                var random = new SplittableRandom(rank.seed(collective.name().hashCode() + all));
                run(rank, false, Stream.generate(() -> randomLoad(random)).limit(rank.full() ? 30 : 6));
            });
        }
    }

    private Load randomLoad(SplittableRandom random) {
        long rows = random.nextInt(1, 1 << random.nextInt(1, 9));
        Load load = Load.plain(pick(random, TYPES), rows, random.nextInt(1, 70))
                .between(pick(random, FORMS), pick(random, FORMS));
        return pick(random, withEachOp(load).toList());
    }

    private static <T> T pick(SplittableRandom random, List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private Stream<Load> withEachOp(Load load) {
        if (!collective.reduces()) return Stream.of(load);
        return Reduction.OPS.stream()
                .filter(op -> Reduction.isDefined(op, load.type()))
                .map(load::with);
    }

    /** An odd number of elements, which make about so many bytes on each rank. */
    private Load plainOf(Rank rank, DType type, int bytes) {
        return Load.plain(type, (bytes / type.byteSize() / piecesOn(rank)) | 1);
    }

    private int piecesOn(Rank rank) {
        return collective.perRank() ? rank.size() : 1;
    }

    private void run(Rank rank, boolean inEveryArrangement, Stream<Load> loads) {
        int number = 0;
        for (Load load : loads.toList()) {
            List<Arrangement> fitting =
                    collective.arrangements().stream().filter(load::fits).toList();
            int count = fitting.size();
            for (Arrangement each : inEveryArrangement ? fitting : List.of(fitting.get(number % count))) {
                collective.run(rank, new Trial(number, load, each, number / count % 2 == 1));
                number++;
            }
        }
    }
}
