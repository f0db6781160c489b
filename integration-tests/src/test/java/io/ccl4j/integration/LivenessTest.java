package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.CclTimeoutException;
import io.ccl4j.DType;
import io.ccl4j.OperationListener;
import io.ccl4j.OperationRecord;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.integration.Worker.Failure;
import io.ccl4j.integration.Worker.Reply;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Processes that die, leave, stay away or merely pause. */
@Execution(CONCURRENT)
class LivenessTest {
    private static final Duration LONG = Duration.ofSeconds(60);
    private static final Duration SHORT = Duration.ofSeconds(2);

    /** Far below the long timeout, with room for a busy machine. */
    private static final Duration PROMPTLY = LONG.dividedBy(2);

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource({"SHARED_MEMORY, 0", "CANN_9, 1", "CUDA, 1"})
    void aPeerThatClosesOrIsKilledIsNamedAndTheOthersFormANewGroup(Setup setup, int victim) {
        try (Crew crew = crew(setup, 3)) {
            loseAPeer(
                    crew,
                    victim,
                    () -> crew.rank(victim).tell(desk -> desk.group.close()).get());
            loseAPeer(crew, victim, () -> crew.kill(victim));
            crew.finish(crew.allBut(victim));
        }
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @CsvSource({"SHARED_MEMORY, 1", "TCP, 0", "TCP, 1", "CANN_9, 0", "CANN_8_2, 1", "CUDA, 0"})
    void anyPeerMayGoOnAnyBackend(Setup setup, int victim) {
        aPeerThatClosesOrIsKilledIsNamedAndTheOthersFormANewGroup(setup, victim);
    }

    private static void loseAPeer(Crew crew, int victim, Runnable leave) {
        crew.init(LONG);
        List<Integer> others = crew.allBut(victim);
        int receiver = others.getFirst();
        List<Reply<Failure>> replies = crew.start(
                others,
                worker -> worker.expectFailure(desk -> {
                    try (Tensor large = desk.group.device().zeros(DType.FLOAT32, 8 << 20)) {
                        if (desk.group.rank() == receiver) desk.group.recv(large, victim);
                        else desk.group.send(large, victim);
                    }
                }));
        Worker.pause(Duration.ofMillis(300));
        long left = System.nanoTime();
        leave.run();

        for (Reply<Failure> reply : replies) {
            Failure failure = reply.get();
            assertThat(failure.thrown()).isInstanceOf(PeerLostException.class).hasMessageContaining("rank " + victim);
            assertThat(failure.thrown().ranks()).containsExactly(victim);
            assertThat(failure.since(left)).isPositive().isLessThan(PROMPTLY);
        }
        List<int[]> members = crew.on(
                others,
                worker -> worker.ask(desk -> {
                    try (ProcessGroup survivors = desk.group.shrink()) {
                        desk.group.close();
                        Turn.tour(0).forEach(turn -> turn.take(survivors));
                        return survivors.parentRanks();
                    }
                }));
        assertThat(members).allSatisfy(ranks -> assertThat(ranks).containsExactly(others.get(0), others.get(1)));
    }

    @Tag("slow")
    @Test
    void aRankThatDiesDuringShrinkIsLeftOutToo() {
        dieDuringShrink(Setup.SHARED_MEMORY);
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @EnumSource(names = {"TCP", "CANN_9", "CUDA"})
    void aRankThatDiesDuringShrinkIsLeftOutOnAnyBackend(Setup setup) {
        dieDuringShrink(setup);
    }

    static final class DiesAtTheNextOperation implements OperationListener {
        @Override
        public void onStart(String operation) {
            Runtime.getRuntime().halt(9);
        }

        @Override
        public void onEnd(OperationRecord operation) {}
    }

    /** Rank 2 says that it goes on, and dies as the survivors' group is being opened. */
    private void dieDuringShrink(Setup setup) {
        try (Crew crew = crew(setup, 4)) {
            crew.init(LONG);
            crew.kill(0);
            var _ = crew.rank(2).tell(desk -> {
                desk.group.addListener(new DiesAtTheNextOperation());
                desk.group.shrink();
            });
            List<int[]> members = crew.on(
                    List.of(1, 3),
                    worker -> worker.ask(desk -> {
                        try (ProcessGroup survivors = desk.group.shrink()) {
                            desk.group.close();
                            allReduce(survivors);
                            return survivors.parentRanks();
                        }
                    }));
            assertThat(members).allSatisfy(ranks -> assertThat(ranks).containsExactly(1, 3));
            crew.finish(List.of(1, 3));
        }
    }

    @Tag("slow")
    @Test
    void aRankThatStaysAwayIsNamedWithTheGroupTheOperationAndItsNumber() {
        stayAway(Setup.CANN_9, 2);
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @CsvSource({"SHARED_MEMORY, 2", "TCP, 0", "CANN_8_2, 0", "CUDA, 2"})
    void anyRankMayStayAwayOnAnyBackend(Setup setup, int absent) {
        stayAway(setup, absent);
    }

    private void stayAway(Setup setup, int absent) {
        try (Crew crew = crew(setup, 4)) {
            crew.init(LONG);
            crew.tellAll(desk -> {
                allReduce(desk.group);
                desk.subgroup = desk.group.newGroup(Map.of("CCL4J_TIMEOUT", String.valueOf(SHORT.toSeconds())));
                for (int i = 0; i < 4; i++) allReduce(desk.subgroup);
            });
            String name = crew.rank(0)
                    .ask(desk -> desk.subgroup.toString().replaceAll(".* in group (.*), .*", "$1"))
                    .get();
            long start = System.nanoTime();
            for (Failure failure :
                    crew.on(crew.allBut(absent), worker -> worker.expectFailure(desk -> allReduce(desk.subgroup)))) {
                assertTimedOut(failure, start, absent);
                assertThat(failure.thrown()).hasMessageContainingAll("allReduce", "collective 5 of group " + name);
            }
            crew.tellAll(desk -> desk.group.close());

            int port = Crew.freePort();
            start = System.nanoTime();
            List<Reply<Failure>> inits = crew.allBut(absent).stream()
                    .map(rank -> crew.rank(rank).expectFailure(crew.init(rank, port, SHORT)))
                    .toList();
            for (Reply<Failure> init : inits) {
                assertTimedOut(init.get(), start, absent);
                assertThat(init.get().thrown()).hasMessageContaining("init");
            }
            crew.finish(crew.ranks());
        }
    }

    private static void assertTimedOut(Failure failure, long start, int absent) {
        assertThat(failure.thrown()).isInstanceOf(CclTimeoutException.class).hasMessageContaining("rank " + absent);
        assertThat(failure.thrown().ranks()).containsExactly(absent);
        assertThat(failure.since(start)).isBetween(SHORT.minusMillis(100), SHORT.plus(PROMPTLY));
    }

    @Tag("slow")
    @Test
    void aLongGarbageCollectionIsNotADeath() {
        pauseARank(Setup.SHARED_MEMORY);
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @EnumSource(names = {"TCP", "CANN_9", "CUDA"})
    void aLongGarbageCollectionIsNotADeathOnAnyBackend(Setup setup) {
        pauseARank(setup);
    }

    /** A stopped process is as silent as one whose collector has stopped all its threads. */
    private void pauseARank(Setup setup) {
        try (Crew crew = crew(setup, 2)) {
            crew.init(LONG);
            crew.tellAll(desk -> allReduce(desk.group));
            crew.rank(1).signal("STOP");
            List<Reply<Void>> replies = crew.start(
                    crew.ranks(),
                    worker -> worker.tell(desk -> {
                        allReduce(desk.group);
                        Turn.tour(0).forEach(turn -> turn.take(desk.group));
                        assertThat(desk.group.failure()).isEmpty();
                        desk.group.close();
                    }));
            Worker.pause(Duration.ofSeconds(3));
            crew.rank(1).signal("CONT");
            replies.forEach(Reply::get);
            crew.finish(crew.ranks());
        }
    }

    private static void allReduce(ProcessGroup group) {
        new Turn(Turn.Kind.SUM, Turn.Form.DENSE, false, 4, 0, 1, 0).take(group);
    }

    private Crew crew(Setup setup, int size) {
        return new Crew(new Ccl4j(folder).on(setup), size);
    }
}
