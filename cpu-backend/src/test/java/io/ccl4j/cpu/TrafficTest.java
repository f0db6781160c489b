package io.ccl4j.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.cpu.InMemoryRanks.Message;
import io.ccl4j.internal.reduce.Reducers;
import io.ccl4j.spi.Reducer;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Counts the peers that the algorithms talk to, and the bytes that they move between hosts. */
class TrafficTest {
    private static final Tuning SMALL_CHUNKS = new Tuning(64, 256);
    private static final Reducer SUM = Reducers.of(DType.FLOAT32, ReduceOp.SUM);
    private static final int PART_BYTES = 256;

    @ParameterizedTest
    @ValueSource(ints = {1, 4})
    void aRankTalksToLogarithmicallyManyPeersAtEverySizeAndForEveryRoot(int hostCount) {
        int size = 32;
        var hosts = new StringBuilder();
        for (int rank = 0; rank < size; rank++) hosts.append((char) ('a' + rank * hostCount / size));
        List<Message> messages = new ArrayList<>();
        try (var ranks = new InMemoryRanks(hosts.toString(), SMALL_CHUNKS)) {
            for (int bytes : new int[] {4, 512}) {
                for (int root = 0; root < size; root++) {
                    int from = root;
                    messages.addAll(ranks.run((cpu, _) -> cpu.broadcast(zeros(bytes), from)));
                    messages.addAll(ranks.run((cpu, _) -> cpu.reduce(zeros(bytes), SUM, from)));
                }
                int part = Math.max(4, bytes / 4);
                messages.addAll(ranks.run((cpu, _) -> cpu.allReduce(zeros(bytes), SUM)));
                messages.addAll(ranks.run((cpu, _) -> cpu.allGather(parts(size, part), zeros(part))));
                messages.addAll(ranks.run((cpu, _) -> cpu.reduceScatter(zeros(part), parts(size, part), SUM)));
            }
        }
        assertThat(messages.stream()
                        .map(message -> Math.floorMod(message.to() - message.from(), size))
                        .distinct())
                .containsExactlyInAnyOrder(1, 2, 4, 8, 16, 24, 28, 30, 31);
    }

    @ParameterizedTest
    @ValueSource(strings = {"aab", "aabb", "aaaabbbb", "aaabbbcccd"})
    void aReductionCrossesBetweenNeighbouringHostsOnceEachWay(String hosts) {
        int size = hosts.length();
        int bytes = size * PART_BYTES;
        long boundaries = hosts.chars().distinct().count() - 1;
        try (var ranks = new InMemoryRanks(hosts, SMALL_CHUNKS)) {
            assertThat(betweenHosts(hosts, ranks.run((cpu, _) -> cpu.allReduce(zeros(bytes), SUM))))
                    .isEqualTo(2 * boundaries * bytes);
            assertThat(betweenHosts(hosts, ranks.run((cpu, _) -> cpu.reduce(zeros(bytes), SUM, size - 1))))
                    .isEqualTo(boundaries * bytes);
            List<Message> scattering =
                    ranks.run((cpu, _) -> cpu.reduceScatter(zeros(PART_BYTES), parts(size, PART_BYTES), SUM));
            assertThat(betweenHosts(hosts, scattering)).isBetween(boundaries * bytes, 2 * boundaries * bytes - 1);
        }
    }

    @Test
    void whereRanksAlternateBetweenHostsTheResultsStillCrossOnce() {
        try (var ranks = new InMemoryRanks("abababab", SMALL_CHUNKS)) {
            assertThat(betweenHosts("abababab", ranks.run((cpu, _) -> cpu.allReduce(zeros(PART_BYTES), SUM))))
                    .isEqualTo((7 + 1) * PART_BYTES);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"aab", "aaaabbbb", "abababab", "abcabbca"})
    void aBroadcastOrAnAllGatherBringsEachByteIntoEachOtherHostOnce(String hosts) {
        int size = hosts.length();
        long otherHosts = hosts.chars().distinct().count() - 1;
        try (var ranks = new InMemoryRanks(hosts, SMALL_CHUNKS)) {
            for (int root = 0; root < size; root++) {
                int from = root;
                assertThat(betweenHosts(hosts, ranks.run((cpu, _) -> cpu.broadcast(zeros(4000), from))))
                        .isEqualTo(otherHosts * 4000);
            }
            List<Message> gathering = ranks.run((cpu, _) -> cpu.allGather(parts(size, PART_BYTES), zeros(PART_BYTES)));
            assertThat(betweenHosts(hosts, gathering)).isEqualTo(otherHosts * size * PART_BYTES);
        }
    }

    private static long betweenHosts(String hosts, List<Message> messages) {
        return messages.stream()
                .filter(message -> hosts.charAt(message.from()) != hosts.charAt(message.to()))
                .mapToLong(Message::bytes)
                .sum();
    }

    private static MemorySegment zeros(int bytes) {
        return MemorySegment.ofArray(new float[bytes / Float.BYTES]);
    }

    private static List<MemorySegment> parts(int count, int bytes) {
        return IntStream.range(0, count).mapToObj(_ -> zeros(bytes)).toList();
    }
}
