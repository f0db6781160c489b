package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.AsyncGroup;
import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.ReduceOp;
import io.ccl4j.Tensor;
import io.ccl4j.Work;
import io.ccl4j.emulator.CallLog;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Nothing grows with the number of operations, or of groups that have come and gone, however they ended. */
@Execution(CONCURRENT)
class SoakTest {
    private static final Duration TIMEOUT = Duration.ofSeconds(60);
    private static final int LEGS = 5;
    private static final int OPERATIONS_PER_LAP = 100;

    @TempDir
    Path folder;

    @Tag("slow")
    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "CANN_9", "CUDA"})
    void operationsInitAndCloseLeaveNothingBehind(Setup setup) {
        try (var crew = new Crew(launcher(setup), 2)) {
            series(crew, 1, () -> cycle(crew, 5, operating(OPERATIONS_PER_LAP))).forEach(Footprint::assertBounded);
            crew.finish(crew.ranks());
        }
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @CsvSource({"SHARED_MEMORY, 1000000", "TCP, 50000", "CANN_9, 1000000", "CUDA, 50000"})
    void veryManyOperationsLeaveNothingBehind(Setup setup, int operations) {
        try (var crew = new Crew(launcher(setup), 2)) {
            crew.init(TIMEOUT);
            Runnable leg = () -> crew.start(crew.ranks(), worker -> worker.tell(operating(operations / LEGS)))
                    .forEach(reply -> reply.get(Duration.ofMinutes(10)));
            series(crew, LEGS - 1, leg).forEach(SoakTest::assertFlat);
            crew.tellAll(desk -> desk.group.close());
            crew.finish(crew.ranks());
        }
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @EnumSource(names = {"SHARED_MEMORY", "TCP", "CANN_9", "CUDA"})
    void twoHundredCyclesOfInitAndCloseLeaveNothingBehind(Setup setup) {
        Path calls = folder.resolve("calls");
        try (var crew = new Crew(launcher(setup).set("CCL4J_EMULATOR_LOG", calls), 2)) {
            series(crew, LEGS - 1, () -> cycle(crew, 200 / LEGS, _ -> {})).forEach(SoakTest::assertFlat);
            crew.finish(crew.ranks());
        }
        if (setup.isEmulated()) assertKeepsOnlyStreamsAndEvents(calls, 2);
    }

    @Tag("slow")
    @ParameterizedTest(name = "{0}, {1} ranks")
    @CsvSource({"SHARED_MEMORY, 4", "CANN_9, 3", "CUDA, 3"})
    void interruptedClosedAndTimedOutGroupsLeaveNothingBehind(Setup setup, int ranks) {
        disruptedGroups(setup, ranks, 1, 6).forEach(Footprint::assertBounded);
    }

    @Tag("exhaustive")
    @ParameterizedTest(name = "{0}, {1} ranks")
    @CsvSource({"SHARED_MEMORY, 3", "TCP, 4", "CANN_9, 4", "CUDA, 4"})
    void manyInterruptedClosedAndTimedOutGroupsLeaveNothingBehind(Setup setup, int ranks) {
        disruptedGroups(setup, ranks, LEGS - 1, 18).forEach(SoakTest::assertFlat);
    }

    /** The world stays open throughout, so whatever a subgroup leaves in it or in its links adds up. */
    private List<List<Footprint>> disruptedGroups(Setup setup, int ranks, int moreLegs, int roundsPerLeg) {
        Path calls = folder.resolve("calls");
        var random = new SplittableRandom(Long.getLong("chaos.seed", ranks));
        List<List<Footprint>> footprints;
        try (var crew = Crew.joined(launcher(setup).set("CCL4J_EMULATOR_LOG", calls), ranks, DisruptionRound.TIMEOUT)) {
            footprints = series(crew, moreLegs, () -> {
                for (int i = 0; i < roundsPerLeg; i++)
                    DisruptionRound.random(random, i, ranks).playOn(crew);
            });
            crew.tellAll(desk -> {
                desk.group.device().emptyCache();
                assertThat(desk.group.device().allocatedBytes()).isZero();
                desk.group.close();
            });
            crew.finish(crew.ranks());
        }
        if (setup.isEmulated()) assertKeepsOnlyStreamsAndEvents(calls, ranks);
        return footprints;
    }

    /** A device keeps its streams for copies, and the events that were in use at once. */
    private static void assertKeepsOnlyStreamsAndEvents(Path calls, int ranks) {
        assertThat(CallLog.read(calls).alive()).hasSizeLessThan(10 * ranks).allMatch(resource -> resource.bytes() == 0);
    }

    /** The shutdown at exit would hide a leak. */
    private Ccl4j launcher(Setup setup) {
        return Footprint.measurable(
                new Ccl4j(folder).on(setup).set("CCL4J_EMULATOR_DELAY_US", 0).set("CCL4J_FINALIZE", "off"));
    }

    /** For each rank, its footprint after a first leg and after each of so many more. */
    private static List<List<Footprint>> series(Crew crew, int more, Runnable leg) {
        List<List<Footprint>> ofRanks = new ArrayList<>();
        crew.ranks().forEach(_ -> ofRanks.add(new ArrayList<>()));
        for (int i = 0; i <= more; i++) {
            leg.run();
            List<Footprint> now = crew.on(crew.ranks(), worker -> worker.ask(desk -> Footprint.of(desk.group)));
            crew.ranks().forEach(rank -> ofRanks.get(rank).add(now.get(rank)));
        }
        return ofRanks;
    }

    private static void assertFlat(List<Footprint> series) {
        series.forEach(System.out::println);
        Footprint.assertBounded(series);
        Footprint.assertLevelsOff(series);
    }

    private static void cycle(Crew crew, int cycles, Worker.Chore more) {
        for (int i = 0; i < cycles; i++) {
            crew.init(TIMEOUT);
            crew.tellAll(desk -> {
                Turn.tour(0).forEach(turn -> turn.take(desk.group));
                more.run(desk);
                desk.group.close();
            });
        }
    }

    private static Worker.Chore operating(int operations) {
        return desk -> operate(desk.group, operations);
    }

    /** Most operations of a lap reuse their tensors, as in training. Two are drawn at random, and make their own. */
    private static void operate(ProcessGroup group, int operations) {
        var random = new SplittableRandom(operations);
        AsyncGroup async = group.async();
        int peer = 1 - group.rank();
        try (Tensor one = group.device().zeros(DType.INT32, 1);
                Tensor theirs = group.device().zeros(DType.INT32, 1);
                Tensor two = group.device().zeros(DType.INT32, 2)) {
            for (int lap = 0; lap < operations / OPERATIONS_PER_LAP; lap++) {
                one.fill(lap + group.rank());
                List<Work> works = new ArrayList<>();
                while (works.size() < OPERATIONS_PER_LAP - 4) {
                    works.add(async.allReduce(one, ReduceOp.MAX));
                    works.add(async.allGather(two, one));
                    works.add(async.reduceScatter(one, two, ReduceOp.MIN));
                    works.add(async.broadcast(one, lap % 2));
                }
                works.forEach(Work::await);
                if (group.rank() == lap % 2) group.send(one, peer);
                else group.recv(one, peer);
                group.batch().send(one, peer).recv(theirs, peer).submit().await();
                assertThat(theirs.toIntArray()).containsExactly(lap + 1);
                for (int i = 0; i < 2; i++) Turn.random(random, 2, 4).take(group);
            }
        }
    }
}
