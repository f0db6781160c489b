package io.ccl4j.integration;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.DType;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.spi.BackendSupport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What processes that map each other's tensors can do to each other, and what they leave behind. */
@Execution(CONCURRENT)
class MappedTensorsTest {
    private static final Duration LONG = Duration.ofSeconds(60);
    private static final long BYTES = 64 << 20;
    private static final byte EARLY = 1;
    private static final byte LATE = 9;

    @TempDir
    Path folder;

    /** What rank 1 is doing to rank 0's tensor when it is frozen. */
    enum Copying {
        WRITES,
        READS,
        REDUCES;

        void once(ProcessGroup group, Tensor tensor) {
            if (this == REDUCES) group.allReduce(tensor, ReduceOp.MAX);
            else if ((this == WRITES) == (group.rank() == 1)) group.send(tensor, 1 - group.rank());
            else group.recv(tensor, 1 - group.rank());
        }
    }

    /** A writer is frozen again and again, until it has been caught inside a write. */
    @Tag("slow")
    @ParameterizedTest
    @EnumSource
    void aPeerThatWakesAfterTheFailureChangesNoTensorAndReturnsNoWrongValue(Copying copying) {
        try (Crew crew = Crew.joined(new Ccl4j(folder).on(Setup.SHARED_MEMORY), 2, LONG)) {
            boolean caught = false;
            for (int round = 0; round < 20 && !caught; round++) {
                caught = freezeOnce(crew, copying) || (copying == Copying.READS && round == 2);
            }
            assertThat(caught).as("frozen in the middle of a write").isTrue();
        }
    }

    /** Returns whether rank 0 had to put private pages under its tensor. */
    private static boolean freezeOnce(Crew crew, Copying copying) {
        crew.tellAll(desk -> {
            desk.subgroup = desk.group.newGroup(Map.of("CCL4J_TIMEOUT", desk.group.rank() == 0 ? "2" : "60"));
            desk.tensor = desk.group.device().empty(DType.INT8, BYTES);
            desk.tensor.segment().fill(EARLY);
            copying.once(desk.group, desk.tensor);
        });
        var frozen = crew.rank(1).expectFailure(desk -> repeat(desk, copying));
        var owner = crew.rank(0).expectFailure(desk -> repeat(desk, copying));
        Worker.pause(Duration.ofMillis(200));
        crew.rank(1).signal("STOP");
        assertThat(owner.get().thrown()).isInstanceOf(CclTimeoutException.class);
        crew.rank(0).tell(desk -> desk.tensor.segment().fill(LATE)).get();
        crew.rank(1).signal("CONT");
        assertThat(frozen.get().thrown()).isInstanceOf(CclException.class).hasMessageContaining("rank 0");

        boolean replaced = crew.rank(0)
                .ask(desk -> {
                    assertHolds(desk.tensor, LATE);
                    return !isMapped(desk.tensor.segment().address() + BYTES - 1);
                })
                .get();
        crew.tellAll(desk -> {
            // The tensor goes on working, whichever pages it has now.
            desk.group.broadcast(desk.tensor, 0);
            assertHolds(desk.tensor, LATE);
            desk.subgroup.close();
            desk.tensor.close();
        });
        return replaced;
    }

    /** It looks at few values, so that nearly all its time goes into the copies. */
    private static void repeat(Worker.Desk desk, Copying copying) {
        MemorySegment values = desk.tensor.segment();
        while (true) {
            copying.once(desk.subgroup, desk.tensor);
            for (long at = BYTES - 1; at >= 0; at -= BYTES / 64)
                assertThat(values.get(JAVA_BYTE, at)).isEqualTo(EARLY);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"WRITES", "REDUCES"})
    void aReceiverCopiesAloneAndAKilledRankLeavesNothing(Copying failing) {
        try (Crew crew = Crew.joined(new Ccl4j(folder).on(Setup.SHARED_MEMORY), 2, LONG)) {
            Worker survivor = crew.rank(0);
            List<Set<String>> own = crew.on(
                    crew.ranks(),
                    worker -> worker.ask(desk -> {
                        desk.tensor = desk.group.device().zeros(DType.INT8, BYTES);
                        return attachedSegments();
                    }));
            String victims = own.get(1).iterator().next();
            assertThat(permissions(victims))
                    .as("the mode, and the mark of removal")
                    .containsExactly("1600");
            crew.tellAll(desk -> desk.group.allReduce(desk.tensor));
            assertThat(survivor.ask(_ -> attachedSegments()).get()).hasSize(2).contains(victims);

            crew.rank(1)
                    .tell(desk -> {
                        desk.tensor.fill(EARLY);
                        var _ = desk.group.async().send(desk.tensor, 0);
                    })
                    .get();
            crew.rank(1).signal("STOP");
            survivor.tell(desk -> {
                        desk.group.recv(desk.tensor, 1);
                        assertHolds(desk.tensor, EARLY);
                    })
                    .get();

            crew.kill(1);
            assertThat(survivor.expectFailure(desk -> failing.once(desk.group, desk.tensor))
                            .get()
                            .thrown())
                    .isInstanceOf(PeerLostException.class);
            assertThat(BackendSupport.await(() -> permissions(victims).isEmpty(), LONG))
                    .isTrue();
            crew.kill(0);
            String survivors = own.get(0).iterator().next();
            assertThat(BackendSupport.await(() -> permissions(survivors).isEmpty(), LONG))
                    .isTrue();
        }
    }

    @Test
    void withTheSettingOffNothingIsMapped() {
        try (Crew crew =
                Crew.joined(new Ccl4j(folder).on(Setup.SHARED_MEMORY).set("CCL4J_MAPPED_TENSORS", "off"), 2, LONG)) {
            crew.tellAll(desk -> {
                Tensor tensor = desk.group.device().empty(DType.INT8, 1 << 20);
                tensor.fill(1);
                desk.group.allReduce(tensor);
                desk.group.broadcast(tensor, 0);
                assertHolds(tensor, 2);
                assertThat(attachedSegments()).isEmpty();
            });
        }
    }

    private static void assertHolds(Tensor tensor, int value) {
        MemorySegment expected =
                MemorySegment.ofArray(new byte[(int) tensor.numel()]).fill((byte) value);
        assertThat(tensor.segment().mismatch(expected))
                .as("the first wrong byte")
                .isEqualTo(-1);
    }

    /** The fields of this process's mappings of System V segments: addresses, mode, offset, device and number. */
    private static List<String[]> mappings() {
        return fields("/proc/self/maps").stream()
                .filter(mapping -> mapping.length > 5 && mapping[5].startsWith("/SYSV"))
                .toList();
    }

    private static Set<String> attachedSegments() {
        return mappings().stream().map(mapping -> mapping[4]).collect(Collectors.toSet());
    }

    private static boolean isMapped(long address) {
        return mappings().stream()
                .map(mapping -> mapping[0].split("-", 2))
                .anyMatch(range -> Long.parseLong(range[0], 16) <= address && address < Long.parseLong(range[1], 16));
    }

    /** Empty if the system has no segment with this number. */
    private static List<String> permissions(String number) {
        return fields("/proc/sysvipc/shm").stream()
                .filter(segment -> segment[1].equals(number))
                .map(segment -> segment[2])
                .toList();
    }

    private static List<String[]> fields(String file) {
        try {
            return Files.readAllLines(Path.of(file)).stream()
                    .map(line -> line.strip().split(" +", -1))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
