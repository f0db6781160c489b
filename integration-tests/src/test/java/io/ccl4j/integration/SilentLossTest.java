package io.ccl4j.integration;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.DType;
import io.ccl4j.PeerLostException;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.integration.Ccl4j.Running;
import java.io.IOException;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;

/**
 * Hosts and processes that go without their sockets being closed. The ranks' timeout is longer than a test waits, so
 * nothing here passes by waiting it out.
 */
@Execution(CONCURRENT)
class SilentLossTest {
    @TempDir
    private Path folder;

    @AutoClose
    private Host first;

    @AutoClose
    private Host second;

    @BeforeEach
    void makeHosts() throws IOException {
        first = Host.alone(folder, "node01");
        second = first.neighbour("node02");
    }

    /** Ranks 0 and 1 are on the first host, and the rest on the second. */
    private List<Running> start(int size, String keepalive, Class<?> program) throws IOException {
        List<String> job = List.of(
                "CCL4J_BACKEND=cpu",
                "WORLD_SIZE=" + size,
                "MASTER_ADDR=node01",
                "MASTER_PORT=29500",
                "CCL4J_KEEPALIVE=" + keepalive);
        List<Running> ranks = new ArrayList<>();
        for (int rank = 0; rank < size; rank++)
            ranks.add((rank < 2 ? first : second).start(job, "RANK=" + rank, Host.java(program)));
        return ranks;
    }

    /** Frames go to a hardware address that nobody has, so no error comes back, as none does through a switch. */
    private void pullTheCable() throws IOException {
        String misdirect = "ip neighbour replace %s lladdr 02:00:00:00:00:99 nud permanent dev eth0";
        first.shell(misdirect.formatted("10.0.0.2"));
        second.shell(misdirect.formatted("10.0.0.1"));
    }

    /** Sums until a rank is lost, and then once more among the survivors. */
    static final class Sums {
        public static void main(String[] arguments) {
            try (ProcessGroup world = ProcessGroup.init();
                    Tensor large = world.device().zeros(DType.INT32, 4 << 20)) {
                try {
                    IO.println("joined");
                    while (true) {
                        boolean hasWoken = Files.exists(Path.of("woken"));
                        world.allReduce(large);
                        if (hasWoken) IO.println("summed after the pause");
                        Worker.pause(Duration.ofMillis(100));
                    }
                } catch (PeerLostException e) {
                    IO.println("lost " + e.ranks() + ": " + e.getMessage());
                }
                try (ProcessGroup rest = world.shrink();
                        Tensor sum = rest.device().tensor(new int[] {world.rank()})) {
                    rest.allReduce(sum);
                    IO.println("survivors " + Arrays.toString(rest.parentRanks()) + " sum to " + sum.toIntArray()[0]);
                }
            }
        }
    }

    @Tag("slow")
    @Test
    void aPauseIsNoDeathButAVanishedHostIsNamedAndNotWaitedForAgain() throws IOException {
        pauseAndThenVanish("3", Duration.ofSeconds(5));
    }

    @Tag("exhaustive")
    @Test
    void byDefaultThatTakesLessThanAMinute() throws IOException {
        assertThat(pauseAndThenVanish("", Duration.ofSeconds(70))).isLessThan(Duration.ofMinutes(1));
    }

    /** Returns the time from the cut until the survivors have shrunk, summed and exited. */
    private Duration pauseAndThenVanish(String keepalive, Duration pause) throws IOException {
        List<Running> ranks = start(4, keepalive, Sums.class);
        ranks.forEach(rank -> Host.awaitOutput(rank, "joined"));
        long paused = ranks.get(2).process().pid();
        second.shell("kill -STOP " + paused);
        Worker.pause(pause);
        second.shell("kill -CONT " + paused + " && touch woken");
        ranks.forEach(rank -> Host.awaitOutput(rank, "summed after the pause"));

        long cut = System.nanoTime();
        pullTheCable();
        for (int rank = 0; rank < 4; rank++) {
            assertThat(ranks.get(rank).await().succeeded().output())
                    .containsPattern(
                            rank < 2
                                    ? "lost \\[[23]]: .*10\\.0\\.0\\.2.*down or cut off"
                                    : "lost \\[[01]]: .*10\\.0\\.0\\.1.*down or cut off")
                    .contains(rank < 2 ? "survivors [0, 1] sum to 1" : "survivors [2, 3] sum to 5");
        }
        return Duration.ofNanos(System.nanoTime() - cut);
    }

    /** Rank 1 forks, as a native library may, and dies. The others wait for a message from it. */
    static final class Forks {
        public static void main(String[] arguments) throws Throwable {
            try (ProcessGroup world = ProcessGroup.init();
                    Tensor message = world.device().zeros(DType.INT32, 1)) {
                world.barrier();
                if (world.rank() == 1) {
                    for (int peer : new int[] {0, 2}) world.recv(message, peer);
                    IO.println("child " + forkSleeper());
                    Runtime.getRuntime().halt(9);
                }
                try {
                    world.send(message, 1);
                    world.recv(message, 1);
                } catch (PeerLostException e) {
                    IO.println("lost " + e.ranks() + ": " + e.getMessage());
                }
            }
        }

        /** The calls are linked and warm beforehand, since the child has none of the JVM's other threads. */
        private static int forkSleeper() throws Throwable {
            MethodHandle fork = function("fork", FunctionDescriptor.of(JAVA_INT));
            MethodHandle sleep = function("sleep", FunctionDescriptor.of(JAVA_INT, JAVA_INT));
            MethodHandle exit = function("_exit", FunctionDescriptor.of(JAVA_INT, JAVA_INT));
            call(sleep, 0);
            int child = (int) fork.invokeExact();
            if (child != 0) return child;
            call(sleep, 500);
            return call(exit, 0);
        }

        private static int call(MethodHandle function, int argument) throws Throwable {
            return (int) function.invokeExact(argument);
        }

        private static MethodHandle function(String name, FunctionDescriptor type) {
            Linker linker = Linker.nativeLinker();
            return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), type);
        }
    }

    @Tag("slow")
    @Test
    void aDeadProcessIsNoticedOnEveryHostThoughItsChildHoldsItsSockets() throws IOException {
        List<Running> ranks = start(3, "off", Forks.class);
        String[] words = ranks.get(1)
                .await()
                .output()
                .lines()
                .filter(line -> line.startsWith("child "))
                .findFirst()
                .orElseThrow()
                .split(" ", -1);
        ProcessHandle child = ProcessHandle.of(Long.parseLong(words[1])).orElseThrow();
        try {
            for (int rank : new int[] {0, 2}) {
                assertThat(ranks.get(rank).await().succeeded().output())
                        .contains("lost [1]", "its process has ended, though its sockets are still open");
            }
            assertThat(child.isAlive()).isTrue();
        } finally {
            child.destroyForcibly();
        }
    }
}
