package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.CclException;
import io.ccl4j.CclTimeoutException;
import io.ccl4j.MismatchException;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.emulator.CallLog;
import io.ccl4j.integration.ChaosRound.Mishap;
import io.ccl4j.integration.ChaosRound.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Processes run random operations while one of them is killed, stopped or made to mismatch ({@link ChaosRound}), or is
 * interrupted, closes its group or comes late ({@link DisruptionRound}). {@code -Dchaos.seed=N} gives other rounds.
 */
@Execution(CONCURRENT)
class ChaosTest {
    private static final int RANKS = 4;
    private static final Duration TIMEOUT = Duration.ofSeconds(40);
    private static final Duration PROMPTLY = TIMEOUT.dividedBy(2);
    private static final String STOP_TIMEOUT_SECONDS = "2";

    /** A stop costs two timeouts and a kill a new JVM, so these come less often. */
    private static final List<Mishap> MIX = List.of(
            Mishap.KILL,
            Mishap.MISMATCH,
            Mishap.STOP,
            Mishap.MISMATCH,
            Mishap.KILL,
            Mishap.MISMATCH,
            Mishap.KILL,
            Mishap.MISMATCH);

    /** A collective on the device, any work on the device, a call on the host, and an init. */
    private static final List<Hold> HOLDS = List.of(
            new Hold("HcclAllReduce*", "stall-task", 8),
            new Hold("Hccl[ABRS]*", "stall-task", 40),
            new Hold("Hccl[ABRS]*", "stall", 20),
            new Hold("HcclCommInit*", "stall", 2));

    private final List<Duration> killsNoticed = new ArrayList<>();

    @TempDir
    Path folder;

    @Tag("slow")
    @ParameterizedTest
    @CsvSource({"SHARED_MEMORY, 9", "CANN_9, 3", "CUDA, 3"})
    void survivorsNameTheVictimAndCarryOn(Setup setup, int rounds) throws IOException {
        play(setup, rounds, 1);
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @CsvSource({"SHARED_MEMORY, 24", "TCP, 16", "CANN_9, 16", "CANN_8_2, 9", "CUDA, 16"})
    void survivorsAlwaysNameTheVictimAndCarryOn(Setup setup, int rounds) throws IOException {
        play(setup, rounds, 2);

        // One rank may have been waiting for a core, and the first kill meets JVMs that are still loading classes.
        assertThat(medianNotice()).isLessThan(Duration.ofSeconds(2));
    }

    @Tag("slow")
    @Test
    void survivorsOfAKillInsideAnOperationCarryOn() {
        killInside(Setup.CANN_9, 1, 1);
    }

    @Tag("exhaustive")
    @ParameterizedTest
    @CsvSource({"CANN_9, 16", "CANN_8_2, 8"})
    void survivorsOfAKillInsideHcclAlwaysCarryOn(Setup setup, int rounds) {
        killInside(setup, rounds, 2);
    }

    /** A kill at a random moment mostly finds the ranks on the host, so here a fault holds the victim until its kill. */
    private void killInside(Setup setup, int rounds, long seed) {
        SplittableRandom random = random(setup, seed);
        Ccl4j launcher = launcher(setup);
        long aborts = 0;
        try (var crew = new Crew(launcher, RANKS)) {
            for (int i = 0; i < rounds; i++) {
                var round = new ChaosRound(random.nextLong(), Mishap.KILL, random.nextInt(RANKS));
                Hold hold = HOLDS.get(i % HOLDS.size());
                String fault = hold.fault() + ":call=" + random.nextInt(1, hold.calls() + 1);
                Path log = folder.resolve("victim" + i);
                launcher.set("CCL4J_EMULATOR_FAULTS", fault).set("CCL4J_EMULATOR_LOG", log);
                crew.replace(round.victim());
                launcher.set("CCL4J_EMULATOR_FAULTS", "").set("CCL4J_EMULATOR_LOG", "");
                aborts -= aborts(crew, round);
                try {
                    check(round, play(crew, round, () -> Worker.await(() -> hold.hasStruck(CallLog.read(log), fault))));
                } catch (AssertionError e) {
                    throw new AssertionError("round " + i + ", " + round + ", " + fault + ": " + e.getMessage(), e);
                }
                aborts += aborts(crew, round);
            }
            crew.finish(crew.ranks());
        }
        assertThat(aborts).as("devices aborted").isPositive();
        System.out.printf("%s: %d kills inside HCCL, and %d aborts of a device%n", setup, rounds, aborts);
    }

    /** A fault that holds the victim in one of its first {@code calls} calls of some functions. */
    private record Hold(String functions, String effect, int calls) {
        String fault() {
            return functions + ":" + effect;
        }

        /** A task is held only once its call has returned. */
        boolean hasStruck(CallLog log, String rule) {
            if (log.injections().isEmpty()) return false;
            long call = Long.parseLong(rule.substring(rule.lastIndexOf('=') + 1));
            String names = functions.replace("*", ".*");
            return !effect.equals("stall-task")
                    || log.calls().stream()
                                    .filter(each -> each.function().matches(names))
                                    .count()
                            >= call;
        }
    }

    private static long aborts(Crew crew, ChaosRound round) {
        return crew.allBut(round.victim()).stream()
                .flatMap(rank -> crew.rank(rank).output().lines())
                .filter(line -> line.contains("was aborted, because"))
                .count();
    }

    @ParameterizedTest(name = "{0}, {1} ranks")
    @CsvSource({"SHARED_MEMORY, 4", "CANN_9, 3"})
    void liveRanksKeepTheirDevicesAndCarryOn(Setup setup, int ranks) {
        disrupt(setup, ranks, 6, 1);
    }

    @Tag("slow")
    @ParameterizedTest(name = "{0}, {1} ranks")
    @CsvSource({"SHARED_MEMORY, 3", "CANN_9, 4", "CUDA, 3", "CUDA, 4"})
    void liveRanksKeepTheirDevicesOnAnyBackend(Setup setup, int ranks) {
        disrupt(setup, ranks, 12, 2);
    }

    @Tag("exhaustive")
    @ParameterizedTest(name = "{0}, {1} ranks")
    @CsvSource({"TCP, 3, 30", "TCP, 4, 30", "CANN_9, 3, 60", "CANN_8_2, 4, 30", "CUDA, 4, 18"})
    void liveRanksAlwaysKeepTheirDevices(Setup setup, int ranks, int rounds) {
        disrupt(setup, ranks, rounds, 3);
    }

    private void disrupt(Setup setup, int ranks, int rounds, long seed) {
        SplittableRandom random = random(setup, seed);
        try (var crew = Crew.joined(launcher(setup), ranks, DisruptionRound.TIMEOUT)) {
            for (int i = 0; i < rounds; i++)
                DisruptionRound.random(random, i, ranks).playOn(crew);
            crew.tellAll(desk -> desk.group.close());
            crew.finish(crew.ranks());
        }
    }

    private static SplittableRandom random(Setup setup, long seed) {
        return new SplittableRandom(
                Long.getLong("chaos.seed", seed) * 1000 + setup.name().hashCode());
    }

    private Ccl4j launcher(Setup setup) {
        Ccl4j launcher = new Ccl4j(folder).on(setup).set("CCL4J_EMULATOR_DELAY_US", 50);
        // Nothing but its own limit, of at least 120 s, ends an init of HCCL's whose peer has gone.
        return setup == Setup.CUDA ? launcher : launcher.set("CCL4J_EMULATOR_CONNECT_TIMEOUT_MS", 10_000);
    }

    private void play(Setup setup, int rounds, long seed) throws IOException {
        SplittableRandom random = random(setup, seed);
        Set<Path> before = sharedMemory();
        try (var crew = new Crew(launcher(setup), RANKS)) {
            for (int i = 0; i < rounds; i++) {
                var round = new ChaosRound(random.nextLong(), MIX.get(i % MIX.size()), random.nextInt(RANKS));
                var delay = Duration.ofNanos(random.nextLong(300_000_000));
                try {
                    check(round, play(crew, round, () -> Worker.pause(delay)));
                } catch (AssertionError e) {
                    throw new AssertionError("round " + i + ", " + round + ": " + e.getMessage(), e);
                }
            }
            crew.init(TIMEOUT);
            crew.tellAll(desk -> {
                Turn.tour(0).forEach(turn -> turn.take(desk.group));
                desk.group.close();
            });
            crew.finish(crew.ranks());
        }

        assertThat(leftInSharedMemory(before)).isEmpty();

        System.out.printf(
                "%s: %d rounds, kills noticed after %d ms (median) and %d ms (most)%n",
                setup,
                rounds,
                medianNotice().toMillis(),
                Collections.max(killsNoticed).toMillis());
    }

    private Duration medianNotice() {
        return killsNoticed.stream().sorted().toList().get(killsNoticed.size() / 2);
    }

    private Map<Integer, Outcome> play(Crew crew, ChaosRound round, Runnable awaitMoment) {
        crew.init(TIMEOUT);
        if (round.mishap() == Mishap.STOP) crew.tellAll(ChaosTest::shortenTimeout);
        List<Worker.Reply<Outcome>> replies = crew.start(crew.ranks(), worker -> worker.ask(desk -> play(round, desk)));
        if (round.mishap() != Mishap.MISMATCH) awaitMoment.run();
        long struck = System.nanoTime();
        if (round.mishap() == Mishap.STOP) crew.rank(round.victim()).signal("STOP");
        if (round.mishap() == Mishap.KILL) {
            crew.kill(round.victim());
            crew.replace(round.victim());
        }

        Map<Integer, Outcome> outcomes = new TreeMap<>();
        for (int rank : crew.allBut(round.victim()))
            outcomes.put(rank, replies.get(rank).get());
        if (round.mishap() == Mishap.STOP) crew.rank(round.victim()).signal("CONT");
        if (round.mishap() == Mishap.KILL) {
            outcomes.values()
                    .forEach(outcome -> killsNoticed.add(outcome.failure().since(struck)));
            assertThat(outcomes.values())
                    .allMatch(outcome -> outcome.failure().since(struck).compareTo(PROMPTLY) < 0);
        } else {
            outcomes.put(round.victim(), replies.get(round.victim()).get());
        }
        return outcomes;
    }

    private static Outcome play(ChaosRound round, Worker.Desk desk) {
        try (ProcessGroup world = desk.group) {
            return round.play(round.mishap() == Mishap.STOP ? desk.subgroup : world);
        }
    }

    /** A new JVM first runs everything once, so that loading its classes does not look like a stop. */
    private static void shortenTimeout(Worker.Desk desk) {
        Turn.tour(0).forEach(turn -> turn.take(desk.group));
        desk.subgroup = desk.group.newGroup(Map.of("CCL4J_TIMEOUT", STOP_TIMEOUT_SECONDS));
    }

    private static void check(ChaosRound round, Map<Integer, Outcome> outcomes) {
        List<Integer> survivors = outcomes.keySet().stream()
                .filter(rank -> rank != round.victim())
                .toList();
        outcomes.forEach((rank, outcome) -> {
            if (round.mishap() != Mishap.MISMATCH && rank == round.victim()) return;
            CclException thrown = outcome.failure().thrown();
            assertThat(thrown)
                    .isInstanceOf(
                            switch (round.mishap()) {
                                case KILL -> PeerLostException.class;
                                case STOP -> CclTimeoutException.class;
                                case MISMATCH -> MismatchException.class;
                            });
            assertThat(thrown.ranks()).as("rank %d of %s", rank, outcomes).contains(round.victim());
            // Splits disagree in pairs, and a stopped rank may keep others from arriving too.
            if (round.mishap() != Mishap.STOP && !thrown.getMessage().contains("splits"))
                assertThat(thrown.ranks()).as("%s", thrown).hasSize(1);
            if (rank != round.victim())
                assertThat(outcome.members()).as("%s", outcomes).isEqualTo(survivors);
        });
    }

    /** Other jobs on this host have files there too, though only for a moment. */
    private static Set<Path> leftInSharedMemory(Set<Path> before) throws IOException {
        Set<Path> left = new HashSet<>(sharedMemory());
        left.removeAll(before);
        for (int i = 0; i < 300 && !left.isEmpty(); i++) {
            Worker.pause(Duration.ofMillis(100));
            left.retainAll(sharedMemory());
        }
        return left;
    }

    private static Set<Path> sharedMemory() throws IOException {
        try (Stream<Path> files = Files.list(Path.of("/dev/shm"))) {
            return files.filter(file -> file.getFileName().toString().matches("ccl4j(?!-emulator).*"))
                    .collect(Collectors.toSet());
        }
    }
}
