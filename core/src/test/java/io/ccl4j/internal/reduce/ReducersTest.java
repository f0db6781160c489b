package io.ccl4j.internal.reduce;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.ReduceOp.Kind;
import io.ccl4j.spi.Reducer;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.math.BigInteger;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class ReducersTest {
    private static final double[] EDGES = {
        Double.NaN, 0.0, -0.0, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, 65504, 448, 0x1p-24, 0x1p-133
    };

    @ParameterizedTest
    @CsvSource(textBlock = """
            BOOL,     sum,     1 1,                1
            BOOL,     product, 1 0,                0
            BOOL,     band,    2 1,                1
            BOOL,     bxor,    1 1 1,              1
            INT8,     sum,     127 1,              -128
            INT8,     avg,     127 127 127,        127
            INT32,    avg,     -3 0,               -1
            INT32,    product, 65536 65536,        0
            UINT8,    max,     200 100,            200
            UINT64,   min,     18446744073709551615 1, 1
            UINT64,   avg,     9223372036854775808 2,  4611686018427387905
            INT16,    3,       20000 1,            -5533
            FLOAT16,  sum,     2048 1 1,           2050
            FLOAT16,  sum,     2048 1,             2048
            FLOAT16,  avg,     60000 60000,        60000
            FLOAT16,  sum,     65504 16,           Infinity
            BFLOAT16, sum,     256 1 1 1,          260
            FLOAT8_E4M3FN, sum, 448 448,           NaN
            FLOAT8_E5M2,   sum, 8 1 1,             10
            FLOAT32,  sum,     16777216 1 1,       16777216
            FLOAT32,  sum,     1 1 16777216,       16777218
            FLOAT32,  2,       1.5,                3
            FLOAT32,  0.1,     3 -3,               0
            FLOAT32,  max,     1 NaN 2,            NaN
            FLOAT64,  min,     0 -0.0,             -0.0
            """)
    void workedExamplesHold(DType type, String nameOrFactor, String inputs, String result) {
        ReduceOp op = Character.isDigit(nameOrFactor.charAt(0))
                ? ReduceOp.premulSum(Double.parseDouble(nameOrFactor))
                : ReduceOp.parse(nameOrFactor);
        MemorySegment out = repeated(type, "0");
        Reducers.of(type, op)
                .fold(
                        out,
                        Stream.of(inputs.split(" "))
                                .map(text -> repeated(type, text))
                                .toList());
        assertThat(Rules.elements(type, out)).isEqualTo(Rules.elements(type, repeated(type, result)));
    }

    @ParameterizedTest
    @EnumSource(mode = EnumSource.Mode.MATCH_NONE, names = "COMPLEX.*")
    void everyReductionFollowsTheRules(DType type) {
        var random = new Random(type.name().hashCode());
        for (ReduceOp op : meaningful(type)) {
            for (int count : new int[] {1, 2, 3, 7}) {
                long[][] inputs = randomInputs(type, count, 259, random);
                assertFollowsRules(type, op, inputs);
            }
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"FLOAT16", "BFLOAT16"})
    void everyHalfValueIsWidenedAndRounded(DType type) {
        long[] all = LongStream.range(0, 1 << 16).toArray();
        long[] next = LongStream.of(all).map(bits -> (bits + 1) & 0xFFFF).toArray();
        assertFollowsRules(type, ReduceOp.SUM, all);
        assertFollowsRules(type, ReduceOp.AVG, all, next); // every tie
        assertFollowsRules(type, ReduceOp.premulSum(1.37), all);
    }

    @Property(tries = 150)
    void anyMemoryServesAndTheOutputMayBeAnyInput(
            @ForAll @IntRange(min = 1, max = 9) int count,
            @ForAll @IntRange(max = 3000) int length,
            @ForAll long seed) {
        var random = new Random(seed);
        DType type = List.of(DType.INT8, DType.BFLOAT16, DType.FLOAT32, DType.FLOAT64)
                .get(random.nextInt(4));
        long[][] values = randomInputs(type, count, length, random);
        boolean mixed = random.nextBoolean();
        var inputs = new ArrayList<MemorySegment>();
        for (long[] input : values)
            inputs.add(mixed ? moved(Rules.segment(type, input), random) : Rules.segment(type, input));
        int target = random.nextInt(count + 1);
        MemorySegment out = target < count ? inputs.get(target) : moved(inputs.getFirst(), random);
        List<byte[]> before =
                inputs.stream().map(input -> input.toArray(JAVA_BYTE)).toList();

        Reducers.of(type, ReduceOp.AVG).fold(out, inputs);

        assertThat(Rules.elements(type, out)).isEqualTo(expected(type, ReduceOp.AVG, values));
        for (int i = 0; i < count; i++) {
            if (i != target) assertThat(inputs.get(i).toArray(JAVA_BYTE)).isEqualTo(before.get(i));
        }
    }

    @Property(tries = 100)
    void accumulatingStepByStepFollowsTheRules(
            @ForAll @IntRange(min = 2, max = 5) int count,
            @ForAll @IntRange(max = 3000) int length,
            @ForAll long seed) {
        var random = new Random(seed);
        DType type = List.of(DType.INT8, DType.BFLOAT16, DType.FLOAT32).get(random.nextInt(3));
        long[][] values = randomInputs(type, count, length, random);
        Reducer reducer = Reducers.of(type, ReduceOp.AVG);

        MemorySegment before = moved(Rules.segment(type, values[0]), random);
        for (int index = 1; index < count; index++) {
            MemorySegment input = moved(Rules.segment(type, values[index]), random);
            long bytes = index == count - 1 ? input.byteSize() : reducer.partialBytes(input.byteSize());
            MemorySegment out = random.nextBoolean() ? before : input;
            if (out.byteSize() != bytes) out = moved(MemorySegment.ofArray(new byte[(int) bytes]), random);
            reducer.accumulate(out, before, input, index, count);
            before = out;
        }

        assertThat(Rules.elements(type, before)).isEqualTo(expected(type, ReduceOp.AVG, values));
    }

    @Property(tries = 60)
    void everyOutputGetsTheRangeAndNothingElse(
            @ForAll @IntRange(min = 1, max = 5) int count,
            @ForAll @IntRange(min = 2, max = 10_000) int length,
            @ForAll long seed) {
        var random = new Random(seed);
        DType type = DType.BFLOAT16;
        long[][] values = randomInputs(type, count, length, random);
        var segments = new ArrayList<MemorySegment>();
        var operands = new Operands();
        for (long[] input : values) {
            segments.add(moved(Rules.segment(type, input), random));
            operands.add(segments.getLast(), 2);
        }
        List<long[]> expected =
                segments.stream().map(input -> Rules.elements(type, input)).toList();
        long[] sums = expected(type, ReduceOp.SUM, values);
        int folded = random.nextInt(length - 1);
        for (long[] output : expected) System.arraycopy(sums, 2, output, 2, folded);

        Reducers.of(type, ReduceOp.SUM).fold(operands, operands, 2, 2L * folded);

        for (int i = 0; i < count; i++) {
            assertThat(Rules.elements(type, segments.get(i))).isEqualTo(expected.get(i));
        }
    }

    @Test
    void threadsShareAReducerWhateverTheNumberOfInputs() {
        Reducer sum = Reducers.of(DType.INT32, ReduceOp.SUM);
        IntStream.rangeClosed(1, 300).parallel().forEach(count -> {
            var out = new int[1000];
            var input =
                    MemorySegment.ofArray(IntStream.range(count, count + 1000).toArray());
            sum.fold(
                    MemorySegment.ofArray(out),
                    Stream.generate(() -> input).limit(count).toList());
            assertThat(out)
                    .isEqualTo(IntStream.range(count, count + 1000)
                            .map(x -> x * count)
                            .toArray());
        });
    }

    @Tag("slow")
    @Test
    void offsetsPassTwoGibibytes(@TempDir Path folder) throws IOException {
        long size = (1L << 31) + 131;
        long[] marks = {0, (1L << 31) - 1, 1L << 31, size - 1};
        try (var arena = Arena.ofConfined();
                var file = FileChannel.open(
                        folder.resolve("zeros"),
                        StandardOpenOption.CREATE_NEW,
                        StandardOpenOption.READ,
                        StandardOpenOption.WRITE)) {
            MemorySegment bytes = file.map(FileChannel.MapMode.PRIVATE, 0, size, arena);
            for (long at : marks) bytes.set(JAVA_BYTE, at, (byte) 21);
            Reducers.of(DType.INT8, ReduceOp.SUM).fold(bytes, List.of(bytes, bytes));
            for (long at : marks) assertThat(bytes.get(JAVA_BYTE, at)).isEqualTo((byte) 42);
        }
    }

    @Test
    void complexNumbersReduceByComponent() {
        float[] floats = {1, -2};
        var singles = MemorySegment.ofArray(floats);
        Reducers.of(DType.COMPLEX64, ReduceOp.AVG).fold(singles, List.of(singles, MemorySegment.ofArray(new float[] {
            2, 8
        })));
        assertThat(floats).containsExactly(1.5f, 3);

        double[] doubles = {1, -2};
        var pairs = MemorySegment.ofArray(doubles);
        Reducers.of(DType.COMPLEX128, ReduceOp.premulSum(0.1)).fold(pairs, List.of(pairs, pairs));
        assertThat(doubles).containsExactly(0.2, -0.4);
    }

    @ParameterizedTest
    @EnumSource
    void aMeaninglessReductionListsTheOthers(DType type) {
        List<Kind> valid = meaningful(type).stream()
                .map(ReduceOp::kind)
                .distinct()
                .sorted()
                .toList();
        for (Kind kind : Kind.values()) {
            ReduceOp op = ReduceOp.parse(kind.name());
            if (valid.contains(kind)) {
                assertThat(Reducers.of(type, op)).isNotNull();
            } else {
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> Reducers.of(type, op))
                        .withMessage(
                                "%s means nothing for %s; use one of %s",
                                op,
                                type,
                                String.join(", ", valid.stream().map(Kind::name).toList()));
            }
        }
    }

    @Test
    void integersNeedAWholeFactor() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Reducers.of(DType.INT32, ReduceOp.premulSum(0.5)))
                .withMessageContaining("whole factor");
    }

    @Test
    void segmentsMustHoldTheSameWholeElements() {
        Reducer sum = Reducers.of(DType.INT32, ReduceOp.SUM);
        var eight = MemorySegment.ofArray(new byte[8]);
        var six = eight.asSlice(2);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> sum.fold(eight, List.of()))
                .withMessageContaining("at least one");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> sum.fold(eight, List.of(eight, six)))
                .withMessageContaining("input 1 has 6 bytes");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> sum.fold(six, List.of(six)))
                .withMessageContaining("whole number");
    }

    private static void assertFollowsRules(DType type, ReduceOp op, long[]... inputs) {
        long[] expected = expected(type, op, inputs);
        List<MemorySegment> segments =
                Stream.of(inputs).map(input -> Rules.segment(type, input)).toList();
        MemorySegment out = Rules.segment(type, new long[expected.length]);
        Reducers.of(type, op).fold(out, segments);
        assertThat(Rules.elements(type, out))
                .as("%s of %d inputs", op, inputs.length)
                .isEqualTo(expected);
    }

    private static long[] expected(DType type, ReduceOp op, long[][] inputs) {
        return IntStream.range(0, inputs[0].length)
                .mapToLong(i -> Rules.reduce(
                        type, op, Stream.of(inputs).mapToLong(input -> input[i]).toArray()))
                .toArray();
    }

    private static List<ReduceOp> meaningful(DType type) {
        var ops = new ArrayList<>(List.of(ReduceOp.SUM));
        if (!type.isComplex()) ops.addAll(List.of(ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.MAX));
        if (type != DType.BOOL) {
            ops.addAll(List.of(
                    ReduceOp.AVG,
                    ReduceOp.premulSum(type.isInteger() ? -100_003 : -0.3),
                    ReduceOp.premulSum(0x1.8001p64)));
        }
        if (type == DType.BOOL || type.isInteger()) ops.addAll(List.of(ReduceOp.BAND, ReduceOp.BOR, ReduceOp.BXOR));
        return ops;
    }

    private static long[][] randomInputs(DType type, int count, int length, Random random) {
        var inputs = new long[count][length];
        for (long[] input : inputs) Arrays.setAll(input, _ -> randomElement(type, random));
        return inputs;
    }

    private static long randomElement(DType type, Random random) {
        int choice = random.nextInt(8);
        if (choice < 3 || type.isInteger()) return random.nextLong() >>> (64 - 8 * type.byteSize());
        if (type == DType.BOOL) return random.nextInt(2);
        return Rules.encode(type, choice == 3 ? EDGES[random.nextInt(EDGES.length)] : random.nextGaussian());
    }

    /** Enough copies of a value to fill vectors and leave a tail. */
    private static MemorySegment repeated(DType type, String text) {
        var elements = new long[131];
        Arrays.fill(
                elements,
                type.isFloatingPoint()
                        ? Rules.encode(type, Double.parseDouble(text))
                        : new BigInteger(text).longValue());
        return Rules.segment(type, elements);
    }

    /** Returns a copy in some kind of memory, at some offset. */
    private static MemorySegment moved(MemorySegment segment, Random random) {
        int room = (int) segment.byteSize() + 8;
        MemorySegment home = switch (random.nextInt(8)) {
            case 0 -> MemorySegment.ofArray(new byte[room]);
            case 1 -> MemorySegment.ofArray(new short[room]);
            case 2 -> MemorySegment.ofArray(new char[room]);
            case 3 -> MemorySegment.ofArray(new int[room]);
            case 4 -> MemorySegment.ofArray(new long[room]);
            case 5 -> MemorySegment.ofArray(new float[room]);
            case 6 -> MemorySegment.ofArray(new double[room]);
            default -> Arena.ofAuto().allocate(room);
        };
        return home.asSlice(random.nextInt(8), segment.byteSize()).copyFrom(segment);
    }
}
