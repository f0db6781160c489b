package io.ccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How {@code run} passes output on, and how a job ends. */
@Tag("slow")
@Timeout(180)
@Execution(CONCURRENT)
class RankProcessesTest {
    /** Each rank starts a child and prints both ids. Given "fail", rank 1 then exits and rank 0 ignores SIGTERM. */
    private static final String FAMILY = """
            void main(String[] args) throws Exception {
                String rank = System.getenv("RANK");
                Process child = new ProcessBuilder("sleep", "600").inheritIO().start();
                IO.println(ProcessHandle.current().pid());
                IO.println(child.pid());
                boolean fail = args.length > 0;
                if (fail && rank.equals("0")) Runtime.getRuntime().addShutdownHook(new Thread(new Semaphore(0)::acquireUninterruptibly));
                Files.createFile(Path.of("up" + rank));
                if (fail && rank.equals("1")) {
                    while (!Files.exists(Path.of("up0"))) Thread.sleep(10);
                    System.exit(7);
                }
                Thread.sleep(600_000);
            }
            """;

    @TempDir
    Path folder;

    private Shell shell;

    @BeforeEach
    void open() {
        shell = new Shell(folder);
    }

    @Test
    void linesArriveWholeInOrderAndByteForByte() throws Exception {
        shell.write("Talk.java", """
                void main() {
                    for (int i = 0; i < 5000; i++) IO.println(i);
                    IO.println("x".repeat(300_000));
                    System.out.writeBytes(new byte[] {(byte) 0xFF, 0, (byte) 0xC3, '\\r', '\\n', '\\n', 'e', 'n', 'd'});
                    System.out.flush();
                    System.err.print("unterminated");
                }
                """);
        Shell.Result result = shell.ccl4j("run", "-n", "2", "Talk.java");

        String numbers = String.join(
                "\n", IntStream.range(0, 5000).mapToObj(String::valueOf).toList());
        List<String> written = List.of((numbers + "\n" + "x".repeat(300_000) + "\nÿ\0Ã\r\n\nend").split("\n"));
        List<String> shown = List.of(result.out().split("\n"));
        assertThat(shown).hasSize(2 * written.size());
        for (String label : List.of("[0] ", "[1] ")) {
            assertThat(shown.stream()
                            .filter(line -> line.startsWith(label))
                            .map(line -> line.substring(label.length())))
                    .isEqualTo(written);
        }
        assertThat(result.err().lines()).containsExactlyInAnyOrder("[0] unterminated", "[1] unterminated");
    }

    @Test
    void aFailedRankStopsTheOthersAndAllChildrenAndGivesItsStatus() throws Exception {
        shell.write("Family.java", FAMILY);
        Shell.Result result = shell.ccl4j("run", "-n", "2", "Family.java", "fail");

        assertThat(result.status()).isEqualTo(7);
        assertThat(result.err()).isEqualTo("ccl4j: rank 1 exited with status 7\n");
        assertAllEnd(result);
    }

    @ParameterizedTest
    @CsvSource({"TERM, 143", "INT, 130"})
    void aSignalStopsAllRanksAndTheirChildren(String signal, int status) throws Exception {
        shell.write("Family.java", FAMILY);
        Shell.Running job = shell.startCcl4j("run", "-n", "2", "Family.java");
        while (job.process().isAlive()
                && !(Files.exists(folder.resolve("up0")) && Files.exists(folder.resolve("up1")))) {
            Thread.sleep(10);
        }
        shell.start("bash", "-c", "kill -" + signal + " " + job.process().pid()).await();
        Shell.Result result = job.await();

        assertThat(result.status()).isEqualTo(status);
        assertThat(folder.resolve("tmp")).isEmptyDirectory();
        assertAllEnd(result);
    }

    /** Rank 1 fails as often as the argument says. Rank 0 waits in the job's store for rank 1's last process. */
    private static final String FRAIL = """
            import io.ccl4j.Store;
            void main(String[] args) throws Exception {
                int restarts = Integer.parseInt(System.getenv("CCL4J_RESTART_COUNT"));
                var store = Store.connect(System.getenv("MASTER_ADDR"), Integer.parseInt(System.getenv("MASTER_PORT")));
                if (System.getenv("RANK").equals("0")) {
                    long child = Long.parseLong(new String(store.get("child")));
                    // The launcher ends a failed rank's child only once it has acted on the failure.
                    Path stat = Path.of("/proc/" + child + "/stat");
                    try {
                        while (!Files.readString(stat).contains(") Z ")) Thread.sleep(10);
                    } catch (IOException ended) {}
                    store.get(args[1]);
                    IO.println("survived with " + restarts + " restarts");
                } else if (restarts < Integer.parseInt(args[0])) {
                    if (restarts == 0) store.set("child", ("" + new ProcessBuilder("sleep", "600").start().pid()).getBytes());
                    System.exit(7);
                } else {
                    IO.println("back after " + restarts + " restarts");
                    store.set("back", new byte[1]);
                }
            }
            """;

    @Test
    void aFailedRankIsStartedAgainBesideTheSurvivorsUntilTheRestartsAreUsedUp() throws Exception {
        shell.write("Frail.java", FRAIL);
        Shell.Result healed = shell.ccl4j("run", "-n", "2", "--max-restarts", "2", "Frail.java", "2", "back");
        assertThat(healed.lines())
                .containsExactlyInAnyOrder("[0] survived with 0 restarts", "[1] back after 2 restarts");
        assertThat(healed.err()).contains("rank 1 exited with status 7; starting it again (2 of 2)");

        Shell.Result spent = shell.ccl4j("run", "-n", "2", "--max-restarts", "1", "Frail.java", "2", "back");
        assertThat(spent.status()).isEqualTo(7);
        assertThat(spent.out()).isEmpty();
    }

    @Test
    void keepGoingLetsTheSurvivorsFinishAndStillReportsTheFailure() throws Exception {
        shell.write("Frail.java", FRAIL);
        Shell.Result result = shell.ccl4j("run", "-n", "2", "--keep-going", "Frail.java", "1", "child");
        assertThat(result.out()).isEqualTo("[0] survived with 0 restarts\n");
        assertThat(result.status()).isEqualTo(7);
    }

    private static void assertAllEnd(Shell.Result result) throws Exception {
        List<String> pids = result.out().lines().map(line -> line.substring(4)).toList();
        assertThat(pids).hasSize(4);
        for (String pid : pids) {
            for (int i = 0; i < 1000 && isRunning(pid); i++) Thread.sleep(10);
            assertThat(isRunning(pid)).as("process %s is running", pid).isFalse();
        }
    }

    /** A zombie has ended, though a container's first process may never collect it. */
    private static boolean isRunning(String pid) {
        try {
            return !Files.readString(Path.of("/proc", pid, "stat")).contains(") Z ");
        } catch (IOException e) {
            return false;
        }
    }

    @Test
    void aChildThatKeepsThePipesOpenDoesNotHoldUpTheEnd() throws Exception {
        shell.write("Leave.java", """
                void main() throws Exception {
                    IO.print(new ProcessBuilder("sleep", "600").inheritIO().start().pid());
                }
                """);
        String pid =
                shell.ccl4j("run", "-n", "1", "Leave.java").lines().getFirst().substring(4);

        assertThat(isRunning(pid)).isTrue();
        ProcessHandle.of(Long.parseLong(pid)).orElseThrow().destroy();
    }

    @Test
    void aViolationFailsAnEmulatedRunWhoseRanksSucceed() throws Exception {
        shell.write("Say.java", "void main(String[] args) { System.err.print(args[0]); }");

        Shell.Result result = shell.ccl4j("run", "-n", "1", "--emulate", "Say.java", "ccl4j-emulator: VIOLATION x");
        assertThat(result.status()).isEqualTo(1);
        assertThat(result.err()).contains("[0] ccl4j-emulator: VIOLATION x", "ccl4j: the emulator recorded");

        assertThat(shell.ccl4j("run", "-n", "1", "--emulate", "Say.java", "no ccl4j-emulator: VIOLATION")
                        .status())
                .isZero();
    }
}
