package io.ccl4j.bindings;

import static io.ccl4j.bindings.StubRoot.HCCL;
import static io.ccl4j.bindings.StubRoot.OPERATORS;
import static io.ccl4j.bindings.StubRoot.RUNTIME;
import static io.ccl4j.bindings.StubRoot.TENSORS;
import static io.ccl4j.bindings.StubRoot.stubs;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;

/** Loads odd and broken installations. Their functions abort, so these tests also show that loading calls none. */
@Execution(CONCURRENT)
class CannTest {
    /**
     * Like CANN's crash reporter, but deaf to ASCEND_COREDUMP_SIGNAL, as releases before 8.5 may be. Without SA_NODEFER
     * the JVM would read the sender's process id as the faulting address, and survive whenever that id is small.
     */
    private static final String CRASH_REPORTER = """
            #include <signal.h>
            static struct sigaction earlier;
            static void report(int number) { sigaction(number, &earlier, 0); raise(number); }
            __attribute__((constructor)) static void install(void) {
                struct sigaction action = {.sa_handler = report, .sa_flags = SA_NODEFER};
                sigaction(SIGSEGV, &action, &earlier);
            }
            """;

    private StubRoot cann;
    private Fork jvm;

    @BeforeEach
    void install(@TempDir Path folder) throws Exception {
        cann = StubRoot.minimal(folder.resolve("cann"));
        jvm = new Fork(folder).variable("ASCEND_HOME_PATH", cann.root());
    }

    @Test
    void threadsShareOneInstanceAndOperatorsAreNotNeeded() throws Exception {
        assertThat(jvm.output("race", "load"))
                .contains("instances=1", "operators=false emulated=false", "operator package")
                .contains(cann.root() + "/lib64 (ASCEND_HOME_PATH)", "Libraries: libascendcl.so, libhccl.so");
    }

    @Test
    void theRuntimeLoadsUnderItsNewNameAlone() throws Exception {
        Files.delete(cann.file("libascendcl.so"));
        cann.with("libacl_rt.so", stubs(RUNTIME));
        assertThat(jvm.output("load")).contains("Libraries: libacl_rt.so, libhccl.so");
    }

    @Test
    void anOptionalSymbolMayBeMissing() throws Exception {
        cann.with("libhccl.so", stubs(HCCL.and(name -> !name.equals("HcclGetCommConfigCapability"))));
        assertThat(jvm.output("load", "has HcclGetCommConfigCapability", "has HcclCommInitRootInfoConfig"))
                .contains("lacks HcclGetCommConfigCapability")
                .contains("HcclGetCommConfigCapability=false", "HcclCommInitRootInfoConfig=true");
    }

    @Test
    void aMissingRequiredSymbolIsNamedOnEveryAttempt() throws Exception {
        cann.with("libhccl.so", stubs(HCCL.and(name -> !name.equals("HcclRecv"))));
        assertThat(jvm.output("load", "load").lines())
                .hasSize(2)
                .allSatisfy(line -> assertThat(line).contains("absent=false", "lacks HcclRecv."));
    }

    @Test
    void aRuntimeWithoutHcclIsNotAbsent() throws Exception {
        Files.delete(cann.file("libhccl.so"));
        assertThat(jvm.output("load")).contains("absent=false", "without libhccl.so");
    }

    @Test
    void aDependencyOffTheLibraryPathLeadsToTheScriptThatSetsIt() throws Exception {
        cann.with("libruntime.so", "").with("libascendcl.so", stubs(RUNTIME), "libruntime.so");
        Path script = Files.createFile(cann.root().resolve("set_env.sh"));
        assertThat(jvm.output("load")).contains("absent=false", "needs libruntime.so", "source " + script);

        jvm.variable("LD_LIBRARY_PATH", cann.root().resolve("lib64"));
        assertThat(jvm.output("load")).contains("emulated=false").doesNotContain("LD_LIBRARY_PATH");
    }

    @Test
    void aMissingDriverIsNamed() throws Exception {
        cann.with("libascend_hal.so", "").with("libascendcl.so", stubs(RUNTIME), "libascend_hal.so");
        Files.delete(cann.file("libascend_hal.so"));
        assertThat(jvm.output("load")).contains("absent=false", "needs libascend_hal.so", "NPU driver");
    }

    @Test
    void aLibraryForTheOtherArchitectureIsNamedAsSuch() throws Exception {
        byte[] library = Files.readAllBytes(cann.file("libascendcl.so"));
        boolean intel = library[18] == 62;
        library[18] = (byte) (intel ? 183 : 62);
        Files.write(cann.file("libascendcl.so"), library);
        assertThat(jvm.output("load")).contains("absent=false", "built for " + (intel ? "aarch64" : "x86_64"));
    }

    @Test
    void aBrokenOperatorLibraryIsExplainedAndTheOtherOneIsTried() throws Exception {
        cann.with("libnnopbase.so", stubs(TENSORS))
                .with("libgone.so", "")
                .with("libopapi.so", stubs(OPERATORS), "libgone.so");
        Files.delete(cann.file("libgone.so"));
        assertThat(jvm.output("load")).contains("operators=false", "needs libgone.so");

        cann.with("libopapi_math.so", stubs(OPERATORS));
        assertThat(jvm.output("load")).contains("operators=true", "libnnopbase.so, libopapi_math.so");
    }

    @Test
    void operatorsCountOnlyWhenAllAreThere() throws Exception {
        cann.with("libnnopbase.so", stubs(TENSORS))
                .with("libopapi.so", stubs(OPERATORS.and(name -> !name.equals("aclnnInplaceDivs"))));
        assertThat(jvm.output("load")).contains("operators=false", "lacks aclnnInplaceDivs.");
    }

    @Test
    void aSecondClassLoaderIsToldToShareTheJars() throws Exception {
        assertThat(jvm.output("load", "load-in-second-loader")).contains("LibraryException", "Move the ccl4j JARs");
    }

    @Test
    void deniedNativeAccessNamesTheFlag() throws Exception {
        assertThat(jvm.denyingNativeAccess().output("load"))
                .contains("absent=false", "--enable-native-access=ALL-UNNAMED");
    }

    @Test
    void theJvmSurvivesACrashReporterThatCannotBeSwitchedOff() throws Exception {
        cann.with("libascendcl.so", stubs(RUNTIME) + CRASH_REPORTER);
        assertThat(jvm.output("load", "null-checks")).contains("emulated=false", "caught=3");

        Fork.Outcome unguarded = jvm.run("load-unguarded " + cann.file("libascendcl.so"), "null-checks");
        assertThat(unguarded.status()).isNotZero();
        assertThat(unguarded.output()).contains("SIGSEGV").doesNotContain("caught=");
    }

    @Test
    void theCrashReporterIsSwitchedOffBeforeTheFirstLibraryLoads() throws Exception {
        cann.with("libascendcl.so", stubs(RUNTIME) + """
                #include <stdio.h>
                #include <stdlib.h>
                __attribute__((constructor)) static void show(void) {
                    fprintf(stderr, "switch=%s\\n", getenv("ASCEND_COREDUMP_SIGNAL"));
                }
                """);
        assertThat(jvm.variable("ASCEND_COREDUMP_SIGNAL", "all").output("load")).contains("switch=none");
    }
}
