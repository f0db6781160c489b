package io.ccl4j.bindings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Loads the emulator's libraries: from its JAR when asked to, and from a folder as if they were CANN's. */
@Execution(CONCURRENT)
class EmulatorTest {
    private static final String NOTICE = "is using its emulator";

    @TempDir
    Path folder;

    private Path temporary;
    private Fork jvm;

    @BeforeEach
    void prepare() throws IOException {
        temporary = Files.createDirectory(folder.resolve("tmp"));
        jvm = new Fork(folder).option("-Djava.io.tmpdir=" + temporary);
    }

    private Path install(String profile) throws IOException {
        String resources = "META-INF/ccl4j/emulator/linux-" + Host.current().architecture() + "/" + profile + "/";
        Path root = folder.resolve(profile);
        Files.createDirectories(root.resolve("lib64"));
        for (String file : Abi.resource(resources + "files").lines().toList()) {
            try (InputStream in = ClassLoader.getSystemResourceAsStream(resources + file)) {
                Files.copy(in, root.resolve(file));
            }
        }
        return root;
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            cann-8.2 | false | libascendcl.so, libhccl.so
            cann-9   | true  | libascendcl.so, libhcomm.so, libhccl.so, libnnopbase.so, libopapi.so
            """)
    void bothLayoutsLoadAsAnInstallationAndCanBeCalled(String profile, boolean operators, String libraries)
            throws Exception {
        jvm.variable("ASCEND_HOME_PATH", install(profile));

        assertThat(jvm.output("load", "call", "has HcclGetCommConfigCapability", "has aclnnInplaceCopy"))
                .contains(
                        "operators=" + operators + " emulated=true",
                        "the emulator, installed in",
                        "Libraries: " + libraries + "\n")
                .contains("aclInit=0", "HcclGetCommConfigCapability=true", "aclnnInplaceCopy=" + operators)
                .doesNotContain(NOTICE);
    }

    @ParameterizedTest
    @CsvSource({"cann-8.2, libascendcl.so", "cann-9, libacl_rt.so"})
    void compiledNullChecksSurviveOnlyAGuardedLoad(String profile, String runtime) throws Exception {
        Path root = install(profile);
        jvm.variable("ASCEND_HOME_PATH", root);
        assertThat(jvm.output("load", "call", "null-checks")).contains("caught=3");

        Fork.Outcome unguarded = jvm.run("load-unguarded " + root.resolve("lib64/" + runtime), "null-checks");
        assertThat(unguarded.status()).isNotZero();
        assertThat(unguarded.output()).contains("SIGSEGV").doesNotContain("caught=");
    }

    @Test
    void whenAskedForItSaysSoOnceAndLeavesNoFiles() throws Exception {
        assertThat(jvm.variable("CCL4J_EMULATE", 1).output("load", "load", "call"))
                .contains("operators=true emulated=true", "profile cann-9", "aclInit=0")
                .containsOnlyOnce(NOTICE);
        assertThat(temporary).isEmptyDirectory();
    }

    @Test
    void itsLibrariesAreNotMixedWithAnInstallationOnTheLibraryPath() throws Exception {
        StubRoot real = StubRoot.minimal(folder.resolve("real"))
                .with("libacl_rt.so", StubRoot.stubs(StubRoot.RUNTIME))
                .with("libhcomm.so", StubRoot.stubs(StubRoot.HCCL));
        jvm.variable("ASCEND_HOME_PATH", real.root())
                .variable("LD_LIBRARY_PATH", real.root().resolve("lib64"));

        assertThat(jvm.variable("CCL4J_EMULATE", 1).output("load", "call", "maps"))
                .contains("emulated=true", "aclInit=0", "libhcomm.so")
                .doesNotContain(real.root().toString());
    }

    @Test
    void propertiesWinOverVariables() throws Exception {
        jvm.variable("CCL4J_EMULATE", 0).variable("CCL4J_EMULATOR_PROFILE", "cann-9");
        jvm.option("-Dccl4j.emulate=true").option("-Dccl4j.emulator.profile=cann-8.2");

        assertThat(jvm.output("load")).contains("operators=false emulated=true", "profile cann-8.2");
    }

    @Test
    void unreadableSettingsAreNamedWithTheirValues() throws Exception {
        assertThat(jvm.variable("CCL4J_EMULATE", "maybe").output("load"))
                .contains("absent=false CCL4J_EMULATE", "\"maybe\"");
        jvm.variable("CCL4J_EMULATE", 1).variable("CCL4J_EMULATOR_PROFILE", "cann-7");
        assertThat(jvm.output("load"))
                .contains("absent=false CCL4J_EMULATOR_PROFILE", "cann-9 or cann-8.2", "\"cann-7\"");
    }

    @Test
    void withoutItsJarTheArtifactIsNamed() throws Exception {
        assertThat(jvm.variable("CCL4J_EMULATE", 1).withoutEmulator().output("load"))
                .contains("absent=false", "io.ccl4j:ccl4j-emulator");
    }

    @Test
    void aSecondClassLoaderGetsNoSecondCopy() throws Exception {
        assertThat(jvm.variable("CCL4J_EMULATE", 1).output("load", "load-in-second-loader"))
                .contains("Move the ccl4j JARs")
                .containsOnlyOnce(NOTICE);
        assertThat(temporary).isEmptyDirectory();
    }
}
