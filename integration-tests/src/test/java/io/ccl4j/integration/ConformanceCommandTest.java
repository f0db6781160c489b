package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.NativeCallException;
import io.ccl4j.Store;
import io.ccl4j.conformance.RankMain;
import io.ccl4j.hccl.HcclBackend;
import io.ccl4j.integration.Ccl4j.Ended;
import io.ccl4j.integration.Ccl4j.Running;
import io.ccl4j.spi.CommunicatorFactory;
import io.ccl4j.spi.DeviceBackend;
import io.ccl4j.spi.Driver;
import io.ccl4j.spi.Probe;
import io.ccl4j.spi.Settings;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.xpath.XPathFactory;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What {@code ccl4j conformance} and its rank program report, when all goes well and when it does not. */
@Tag("slow")
@Execution(CONCURRENT)
class ConformanceCommandTest {
    private static final String BOOLS = "^(send|ring): a 2x2 bool";

    @TempDir
    Path folder;

    /** The hccl backend, with a driver that makes a call that CANN refuses and hides the error. */
    public static final class Careless implements DeviceBackend {
        private final HcclBackend hccl = new HcclBackend();

        @Override
        public String name() {
            return "careless";
        }

        @Override
        public int priority() {
            return -1;
        }

        @Override
        public Probe probe() {
            return hccl.probe();
        }

        @Override
        public CommunicatorFactory configure(Settings settings, boolean isWorld) {
            return hccl.configure(settings, isWorld);
        }

        @Override
        public Driver open(int device) {
            Driver sound = hccl.open(device);
            return (Driver) Proxy.newProxyInstance(
                    getClass().getClassLoader(), new Class<?>[] {Driver.class}, (_, method, arguments) -> {
                        try {
                            if (device == 1 && method.getName().equals("download")) sound.allocate(0);
                        } catch (NativeCallException _) {
                            // Only the emulator knows.
                        }
                        return method.invoke(sound, arguments);
                    });
        }
    }

    @Test
    void printsATableAndWritesXmlInWhichACaseForMoreRanksIsNoPass() throws Exception {
        Ended run = start(new Ccl4j(folder), "--filter", BOOLS).await().succeeded();

        assertThat(run.output())
                .contains("ccl4j conformance: cpu, 2 ranks, quick depth", "1 passed, 0 failed, 1 not applicable")
                .containsPattern("\npass +2 +[\\d.]+ +send: a 2x2 bool tensor\nn/a +3 +- +ring: a 2x2 bool tensor\n");
        assertThat(xml("concat(/*/@tests, /*/@failures, /*/@errors, /*/@skipped)"))
                .isEqualTo("2001");
        assertThat(xml("//testcase[not(*)]/@classname")).isEqualTo("send");
        assertThat(xml("//testcase[@classname='ring']/skipped/@message")).isEqualTo("needs 3 ranks");
    }

    @Test
    void aViolationFailsItsCaseAlthoughTheValuesAreRight() throws Exception {
        Path services = Files.createDirectories(folder.resolve("META-INF/services"));
        Files.writeString(services.resolve("io.ccl4j.spi.Backend"), Careless.class.getName());

        Ended run = start(
                        new Ccl4j(folder).on(Setup.CANN_9), "--backend", "careless", "--filter", BOOLS + "|bad members")
                .await();

        assertThat(run.status()).isOne();
        assertThat(run.output()).contains("0 passed, 2 failed").containsPattern("\nFAIL .* send: a 2x2 bool tensor\n");
        assertThat(xml("//testcase[@classname='send']/failure/@message"))
                .startsWith("rank 1: the emulator saw a violation")
                .contains("aclrtMalloc");
    }

    @Test
    void ranksThatCannotJoinFailTheRun() throws Exception {
        Ended run = start(new Ccl4j(folder).set("CCL4J_TRANSPORT", "pigeon"), "--filter", BOOLS)
                .await();

        assertThat(run.status()).isOne();
        assertThat(run.output()).contains("world: the ranks join", "pigeon", "0 passed, 1 failed", "1 not run");
        assertThat(xml("count(//error)")).isEqualTo("1");
    }

    @Test
    void aRankThatIsKilledIsReported() throws Exception {
        losesARank("KILL");
    }

    @Test
    void aRankThatStandsStillIsReported() throws Exception {
        losesARank("STOP");
    }

    private void losesARank(String signal) throws Exception {
        try (Running running = start(new Ccl4j(folder), "--timeout", "10")) {
            while (running.process().isAlive() && !running.output().contains("\npass ")) Thread.sleep(10);
            long rank = running.process().children().findFirst().orElseThrow().pid();
            assertThat(new ProcessBuilder("bash", "-c", "kill -" + signal + " " + rank)
                            .start()
                            .waitFor())
                    .isZero();
            Ended run = running.await();

            assertThat(run.status()).isOne();
            assertThat(run.output())
                    .containsPattern("\nFAIL .*\n +ranks? .*no verdict came")
                    .contains(" not run");
            assertThat(xml("/*/@failures > 0 and /*/@errors > 0")).isEqualTo("true");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "--filter, no such case, no case is selected",
        "--filter, (, is not a regular expression",
        "--filter, ^ring, need at least 3 ranks",
        "--timeout, 0, at least 1 second"
    })
    void badUsageStartsNothing(String option, String value, String message) {
        Ended run = start(new Ccl4j(folder), option, value).await();

        assertThat(run.status()).isEqualTo(2);
        assertThat(run.output()).contains(message).doesNotContain("RESULT");
    }

    @Test
    void listsTheSelectedCases() {
        List<String> quick =
                start(new Ccl4j(folder), "--list").await().output().lines().toList();
        List<String> some = start(new Ccl4j(folder), "--list", "--full", "--exclude", "^send")
                .await()
                .output()
                .lines()
                .toList();

        assertThat(quick).doesNotHaveDuplicates().startsWith("send: a 2x2 bool tensor", "send: a 2x2 float32 tensor");
        assertThat(quick).noneMatch(name -> name.startsWith("huge"));
        assertThat(some).anyMatch(name -> name.startsWith("huge")).noneMatch(name -> name.startsWith("send"));
    }

    @Test
    void underAnotherLauncherRankZeroHostsTheStoreAndReports() throws Exception {
        List<Ended> ranks = byHand(new Ccl4j(folder), Crew.freePort());

        assertThat(ranks.getFirst().succeeded().output()).contains("1 passed, 0 failed");
        assertThat(ranks.getLast().succeeded().output()).doesNotContain("passed");
        assertThat(xml("/*/@tests")).isEqualTo("2");
    }

    @Test
    void aLaunchersStoreCarriesNoPassIntoTheNextRun() {
        try (Store store = Store.host("127.0.0.1", 0)) {
            Ccl4j ccl4j = new Ccl4j(folder).set("CCL4J_EXTERNAL_STORE", 1);
            byHand(ccl4j, store.port()).forEach(Ended::succeeded);

            // On the emulator, a run without its log must fail.
            List<Ended> ranks = byHand(ccl4j.on(Setup.CANN_9), store.port());
            assertThat(ranks).extracting(Ended::status).containsOnly(1);
            assertThat(ranks.getFirst().output()).contains("set CCL4J_EMULATOR_LOG", "0 passed");
        }
    }

    private static List<Ended> byHand(Ccl4j ccl4j, int port) {
        ccl4j.set("WORLD_SIZE", 2).set("MASTER_ADDR", "127.0.0.1").set("MASTER_PORT", port);
        try (Running first = ccl4j.set("RANK", 0).start(RankMain.class, "--filter", BOOLS);
                Running second = ccl4j.set("RANK", 1).start(RankMain.class, "--filter", BOOLS)) {
            return List.of(first.await(), second.await());
        }
    }

    private static Running start(Ccl4j ccl4j, String... options) {
        return ccl4j.launch("conformance", 2, List.of(options));
    }

    private String xml(String xpath) throws Exception {
        var document = DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(folder.resolve("ccl4j-conformance.xml").toFile());
        return XPathFactory.newInstance().newXPath().evaluate(xpath, document);
    }
}
