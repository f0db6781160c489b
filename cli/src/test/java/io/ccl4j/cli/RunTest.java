package io.ccl4j.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What {@code run} starts, and what it gives the ranks. */
@Execution(CONCURRENT)
class RunTest {
    @TempDir
    Path folder;

    private Shell shell;

    @BeforeEach
    void writePrograms() throws Exception {
        shell = new Shell(folder);
        shell.write("Echo.java", "void main(String[] args) { for (String arg : args) IO.println('<' + arg + '>'); }");
        shell.write("Env.java", """
                void main(String[] names) {
                    IO.println(String.join(" ", Stream.of(names).map(System::getenv).toList()));
                }
                """);
    }

    @Test
    void everythingAfterTheProgramGoesThroughUntouched() throws Exception {
        shell.write("file", "expanded");
        List<String> args = List.of(
                "--",
                "-n",
                "7",
                "--help",
                "@file",
                "@@file",
                "",
                "two words",
                "\"quoted\"",
                "*",
                "--",
                "doctor",
                "-J=x",
                "${sys:user.dir}");
        String[] command = Stream.concat(Stream.of("run", "-n", "1", "Echo.java"), args.stream())
                .toArray(String[]::new);

        assertThat(shell.ccl4j(command).lines())
                .isEqualTo(args.stream().map(arg -> "[0] <" + arg + ">").toList());
    }

    @Test
    void eachRankLearnsItsPlace() throws Exception {
        String command =
                "run -n 2 --backend hccl --emulate --emulator-profile cann-8.2 Env.java RANK LOCAL_RANK WORLD_SIZE"
                        + " LOCAL_WORLD_SIZE CCL4J_EXTERNAL_STORE CCL4J_BACKEND CCL4J_EMULATE CCL4J_EMULATOR_PROFILE"
                        + " HCCL_WHITELIST_DISABLE";
        assertThat(shell.set("RANK", 9).ccl4j(command.split(" ")).lines())
                .containsExactlyInAnyOrder("[0] 0 0 2 2 1 hccl 1 cann-8.2 1", "[1] 1 1 2 2 1 hccl 1 cann-8.2 1");
    }

    @Test
    void whatTheUserSetIsKeptAndNothingIsEmulatedUnasked() throws Exception {
        shell.set("HCCL_WHITELIST_DISABLE", 0).set("CCL4J_BACKEND", "cpu");
        assertThat(shell.ccl4j("run -n 1 Env.java HCCL_WHITELIST_DISABLE CCL4J_BACKEND CCL4J_EMULATE".split(" "))
                        .lines())
                .containsExactly("[0] 0 cpu null");
    }

    @Tag("slow")
    @ParameterizedTest
    @CsvSource({"--backend cpu, cpu false", "--emulate, hccl true"})
    void ranksMeetThroughTheLaunchersStore(String options, String chosen) throws Exception {
        shell.write("Pair.java", """
                import io.ccl4j.*;

                void main() {
                    try (ProcessGroup world = ProcessGroup.init();
                            Tensor value = world.device().tensor(new int[] {40 + world.rank()})) {
                        if (world.rank() == 1) world.send(value, 0);
                        else world.recv(value, 1);
                        IO.println(value.toIntArray()[0] + " " + world.backend() + " " + world.device().isEmulated());
                    }
                }
                """);
        Shell.Result result = shell.ccl4j(("run -n 2 " + options + " Pair.java").split(" "));
        assertThat(result.lines()).containsExactlyInAnyOrder("[0] 41 " + chosen, "[1] 41 " + chosen);
        assertThat(result.err()).doesNotContain("WARNING");
    }

    @Test
    void ranksGetTheirJvmOptionsNativeAccessAndTheVectorApiInSilence() throws Exception {
        shell.write("Flags.java", """
                void main() {
                    IO.println(System.getProperty("a") + " " + System.getProperty("b"));
                    IO.println(getClass().getModule().isNativeAccessEnabled());
                    IO.println(jdk.incubator.vector.IntVector.SPECIES_128.length());
                }
                """);
        Shell.Result result = shell.ccl4j("run", "-n", "1", "-J-Da=1", "--jvm-option", "-Db=x y", "Flags.java");
        assertThat(result.lines()).containsExactly("[0] 1 x y", "[0] true", "[0] 4");
        assertThat(result.err()).isEmpty();
    }

    @Test
    void aSourceProgramFindsItsSiblingsAndResourcesAndLeavesNothingBehind() throws Exception {
        shell.write("src/app/launch.java", """
                package app;

                public class Start {
                    public static void main(String[] args) throws Exception {
                        IO.println(util.Words.first() + new String(Start.class.getResourceAsStream("word").readAllBytes()));
                    }
                }
                """);
        shell.write("src/module-info.java", "module app { requires io.ccl4j; }");
        shell.write("src/app/word", "world");
        shell.write("src/app/Unused.java", "this does not compile");
        shell.write(
                "src/util/Words.java",
                "package util; public class Words { public static String first() { return \"hello \"; } }");

        assertThat(shell.ccl4j("run", "-n", "1", "src/app/launch.java").lines()).containsExactly("[0] hello world");
        assertThat(folder.resolve("tmp")).isEmptyDirectory();
        assertThat(folder.resolve("src")).isDirectoryRecursivelyContaining("glob:**/Words.java");
        assertThat(folder.resolve("src/util")).isDirectoryNotContaining("glob:**.class");
    }

    @Tag("slow")
    @Test
    void jarsClassesAndLibrariesRun() throws Exception {
        Path source = shell.write(
                "Hi.java", "package p; public class Hi { public static void main() { IO.println(\"hi\"); } }");
        shell.write("lib/empty", "");
        shell.write("Caller.java", "class First {} class Caller { void main() { p.Hi.main(); } }");
        tool("javac", "-d", folder.toString(), source.toString());
        tool("jar", "-cfe", folder.resolve("lib/hi.jar").toString(), "p.Hi", "-C", folder.toString(), "p");
        tool("jar", "-cf", folder.resolve("plain.jar").toString(), "-C", folder.toString(), "p");

        for (String program : List.of("lib/hi.jar", "p.Hi", "-cp plain.jar p.Hi", "-cp lib/* Caller.java")) {
            assertThat(shell.ccl4j(("run -n 1 " + program).split(" ")).lines()).containsExactly("[0] hi");
        }
        assertThat(shell.ccl4j("run", "-n", "1", "plain.jar").err()).contains("no Main-Class");
    }

    private static void tool(String name, String... arguments) {
        assertThat(ToolProvider.findFirst(name).orElseThrow().run(System.out, System.err, arguments))
                .isZero();
    }

    @Test
    void onlyRankZeroReadsTheInput() throws Exception {
        shell.write("Read.java", "void main() { IO.println(IO.readln()); }");
        Shell.Running job = shell.startCcl4j("run", "-n", "2", "Read.java");
        try (OutputStream in = job.process().getOutputStream()) {
            in.write("one\ntwo\n".getBytes(UTF_8));
        }
        assertThat(job.await().lines()).containsExactlyInAnyOrder("[0] one", "[1] null");
    }

    @Test
    void aCompileErrorIsShownOnce() throws Exception {
        shell.write("Bad.java", "void main() {\n  undefined();\n}");
        Shell.Result result = shell.ccl4j("run", "-n", "3", "Bad.java");

        assertThat(result.status()).isEqualTo(2);
        assertThat(result.err()).containsOnlyOnce("Bad.java:2: error").doesNotContain("[0]");
        assertThat(folder.resolve("tmp")).isEmptyDirectory();
    }

    @Tag("slow")
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            -n 2 Missing.java                                   | no such file
            -n 2 no.Such                                        | no.Such
            -n 2 text.jar                                       | is not a JAR
            -n 2 Idle.java                                      | no main method
            -n 0 Echo.java                                      | at least 1
            -n two Echo.java                                    | two
            Echo.java -n 2                                      | --ranks
            -n 2                                                | PROGRAM
            -n 2 --fast Echo.java                               | --fast
            -n 2 --backend gloo Echo.java                       | choose from hccl, nccl, cpu
            -n 2 --backend cpu --emulate Echo.java              | --emulate does not apply
            -n 2 --backend cpu --share-gpu Echo.java            | applies to the nccl backend
            -n 2 --emulator-profile cann-9 Echo.java            | needs --emulate
            -n 2 --emulate --emulator-profile cann-7 Echo.java  | choose from cann-9, cann-8.2
            """)
    void badUsageGetsOneMessageAndStartsNoRank(String arguments, String message) throws Exception {
        shell.write("text.jar", "text");
        shell.write("Idle.java", "class Idle {}");
        Shell.Result result = shell.ccl4j(("run " + arguments).split(" "));

        assertThat(result.status()).isEqualTo(2);
        assertThat(result.out()).isEmpty();
        assertThat(result.err().lines())
                .hasSizeLessThan(3)
                .first()
                .asString()
                .startsWith("ccl4j: ")
                .contains(message);
    }
}
