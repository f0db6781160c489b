package io.ccl4j.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.cpu.InMemoryRanks.Message;
import io.ccl4j.spi.Reducer;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class AlgorithmsTest {
    /** No message counts as small, and a chunk of a reduction holds 4 elements. */
    private static final Tuning TINY_CHUNKS = new Tuning(0, 16);

    /** The counts of elements below fall on both sides of each of these sizes. */
    private static final Tuning MIXED = new Tuning(64, 48);

    private static final int[] COUNTS = {0, 1, 3, 4, 5, 16, 17, 67, 211};

    private static final Reducer ORDERED = new OrderedReducer();

    /** Each string has a letter for each rank, which names its host. */
    static Stream<Arguments> groups() {
        return Stream.of(
                        "a",
                        "aa",
                        "ab",
                        "aaa",
                        "aab",
                        "aba",
                        "aaaa",
                        "abab",
                        "abcde",
                        "aaaaaaaa",
                        "aabbbcc",
                        "abcabba",
                        "aaaaaaaaaaa")
                .flatMap(hosts ->
                        Stream.of(TINY_CHUNKS, MIXED, Tuning.DEFAULT).map(tuning -> Arguments.of(hosts, tuning)));
    }

    @ParameterizedTest
    @MethodSource("groups")
    void broadcastLeavesTheValuesOfTheRootOnEveryRank(String hosts, Tuning tuning) {
        int size = hosts.length();
        try (var ranks = new InMemoryRanks(hosts, tuning)) {
            for (int count : COUNTS) {
                for (int root = 0; root < size; root++) {
                    int from = root;
                    int[][] buffers = parts(0, size, _ -> count);
                    int[] expected = buffers[root].clone();
                    ranks.run((cpu, rank) -> cpu.broadcast(segment(buffers[rank]), from));
                    for (int[] buffer : buffers) assertThat(buffer).isEqualTo(expected);
                }
            }
        }
    }

    @ParameterizedTest
    @MethodSource("groups")
    void allReduceLeavesTheFoldInRankOrderOnEveryRank(String hosts, Tuning tuning) {
        int size = hosts.length();
        try (var ranks = new InMemoryRanks(hosts, tuning)) {
            for (int count : COUNTS) {
                int[][] buffers = parts(count, size, _ -> count);
                int[] expected = polynomial(buffers);
                ranks.run((cpu, rank) -> cpu.allReduce(segment(buffers[rank]), ORDERED));
                for (int[] buffer : buffers) assertThat(buffer).isEqualTo(expected);
            }
        }
    }

    @ParameterizedTest
    @MethodSource("groups")
    void reduceWritesTheBufferOfTheRootAlone(String hosts, Tuning tuning) {
        int size = hosts.length();
        try (var ranks = new InMemoryRanks(hosts, tuning)) {
            for (int count : COUNTS) {
                for (int root : new int[] {0, size / 2, size - 1}) {
                    int[][] buffers = parts(count, size, _ -> count);
                    int[][] expected = parts(count, size, _ -> count);
                    expected[root] = polynomial(buffers);
                    ranks.run((cpu, rank) -> cpu.reduce(segment(buffers[rank]), ORDERED, root));
                    assertThat(buffers).isDeepEqualTo(expected);
                }
            }
        }
    }

    @ParameterizedTest
    @MethodSource("groups")
    void allGatherTakesUnevenAndEmptyParts(String hosts, Tuning tuning) {
        int size = hosts.length();
        try (var ranks = new InMemoryRanks(hosts, tuning)) {
            for (IntUnaryOperator countOf : partSizes()) {
                int[][] in = parts(0, size, countOf);
                int[][][] out = new int[size][][];
                Arrays.setAll(out, rank -> parts(1 + rank, size, countOf));
                ranks.run((cpu, rank) -> cpu.allGather(segments(out[rank]), segment(in[rank])));
                int[][] expected = parts(0, size, countOf);
                for (int[][] gathered : out) assertThat(gathered).isDeepEqualTo(expected);
                assertThat(in).isDeepEqualTo(expected);
            }
        }
    }

    @ParameterizedTest
    @MethodSource("groups")
    void reduceScatterTakesUnevenAndEmptyPartsAndLeavesItsInputs(String hosts, Tuning tuning) {
        int size = hosts.length();
        try (var ranks = new InMemoryRanks(hosts, tuning)) {
            for (IntUnaryOperator countOf : partSizes()) {
                int[][][] in = new int[size][][];
                Arrays.setAll(in, rank -> parts(rank, size, countOf));
                int[][] out = parts(-1, size, countOf);
                ranks.run((cpu, rank) -> cpu.reduceScatter(segment(out[rank]), segments(in[rank]), ORDERED));
                for (int rank = 0; rank < size; rank++) {
                    assertThat(in[rank]).isDeepEqualTo(parts(rank, size, countOf));
                    assertThat(out[rank]).isEqualTo(polynomial(column(in, rank)));
                }
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 5, 8})
    void allToAllTransposesPartsAndSendsNoEmptyMessage(int size) {
        int[][][] in = new int[size][][];
        int[][][] out = new int[size][][];
        Arrays.setAll(in, from -> parts(from, size, to -> (2 * from + to) % 4));
        Arrays.setAll(out, to -> parts(-1 - to, size, from -> (2 * from + to) % 4));
        try (var ranks = new InMemoryRanks(size, TINY_CHUNKS)) {
            List<Message> messages = ranks.run((cpu, rank) -> cpu.allToAll(segments(out[rank]), segments(in[rank])));
            assertThat(messages).allMatch(message -> message.bytes() > 0);
        }
        for (int rank = 0; rank < size; rank++) assertThat(out[rank]).isDeepEqualTo(column(in, rank));
    }

    @Test
    @SuppressWarnings("UnnecessaryMethodReference") // the reference has only the method that folds
    void aReducerThatCannotWorkInStepsGetsAllTheValuesAtOnce() {
        int[][] buffers = parts(0, 11, _ -> 211);
        int[] expected = polynomial(buffers);
        try (var ranks = new InMemoryRanks(11, TINY_CHUNKS)) {
            ranks.run((cpu, rank) -> cpu.allReduce(segment(buffers[rank]), ORDERED::fold));
        }
        for (int[] buffer : buffers) assertThat(buffer).isEqualTo(expected);
    }

    @Test
    void aLargeAllReduceSendsNoMoreThanARingDoes() {
        int[][] buffers = parts(0, 7, _ -> 211);
        try (var ranks = new InMemoryRanks(7, TINY_CHUNKS)) {
            List<Message> messages = ranks.run((cpu, rank) -> cpu.allReduce(segment(buffers[rank]), ORDERED));
            assertThat(messages).allMatch(message -> message.bytes() <= 32);
            assertThat(messages.stream().mapToLong(Message::bytes).sum()).isEqualTo(2 * 6 * 211 * Integer.BYTES);
        }
    }

    @Test
    void aSmallAllGatherTakesLogarithmicallyManyMessages() {
        int[][] in = parts(0, 11, _ -> 2);
        try (var ranks = new InMemoryRanks(11, Tuning.DEFAULT)) {
            assertThat(ranks.run((cpu, rank) -> cpu.allGather(segments(parts(1, 11, _ -> 2)), segment(in[rank]))))
                    .hasSize(11 * 4);
        }
    }

    @Test
    void scratchMemoryStaysWithinTwoMebibytes() {
        int[][] buffers = parts(0, 9, _ -> 300_000);
        int[] expected = polynomial(buffers);
        try (var ranks = new InMemoryRanks(9, Tuning.DEFAULT)) {
            ranks.run((cpu, rank) -> cpu.allReduce(segment(buffers[rank]), ORDERED));
            assertThat(buffers[8]).isEqualTo(expected);
            assertThat(ranks.reservedBytes(0)).isBetween(1L, 2L << 20);
        }
    }

    /** Ways to give each rank's part a number of elements: even, all empty, one alone not empty, and uneven. */
    private static List<IntUnaryOperator> partSizes() {
        return List.of(_ -> 5, _ -> 0, rank -> rank == 1 ? 40 : 0, rank -> rank % 3, rank -> 37 * (rank + 1) % 4 * 23);
    }

    /** One array of random values for each rank. The same arguments give the same values. */
    private static int[][] parts(long seed, int size, IntUnaryOperator countOf) {
        var random = new Random(seed);
        return IntStream.range(0, size)
                .mapToObj(rank -> random.ints(countOf.applyAsInt(rank)).toArray())
                .toArray(int[][]::new);
    }

    /** The part that each rank has for one peer. */
    private static int[][] column(int[][][] partsOfRanks, int peer) {
        return Arrays.stream(partsOfRanks).map(parts -> parts[peer]).toArray(int[][]::new);
    }

    /** What {@link #ORDERED} must give: the last rank's value, plus 31 times the one before, and so on. */
    private static int[] polynomial(int[][] valuesOfRanks) {
        int[] sum = new int[valuesOfRanks[0].length];
        for (int rank = valuesOfRanks.length - 1, weight = 1; rank >= 0; rank--, weight *= 31) {
            for (int i = 0; i < sum.length; i++) sum[i] += weight * valuesOfRanks[rank][i];
        }
        return sum;
    }

    private static MemorySegment segment(int[] values) {
        return MemorySegment.ofArray(values);
    }

    private static List<MemorySegment> segments(int[][] parts) {
        return Arrays.stream(parts).map(MemorySegment::ofArray).toList();
    }
}
