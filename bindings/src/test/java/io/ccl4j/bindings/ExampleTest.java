package io.ccl4j.bindings;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.emulator.CallLog;
import java.io.File;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class ExampleTest {
    @TempDir
    Path folder;

    private static Path locationOf(Class<?> type) throws URISyntaxException {
        return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI());
    }

    @Test
    void aModuleThatRequiresOnlyTheBindingsSumsOverHccl() throws Exception {
        Files.writeString(folder.resolve("module-info.java"), "module app { requires io.ccl4j.bindings; }");
        Path source = Files.writeString(
                Files.createDirectory(folder.resolve("app")).resolve("PlainHccl.java"),
                "package app;" + Files.readString(Path.of("../examples/PlainHccl.java")));
        Path output = folder.resolve("output");
        var builder = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "--illegal-native-access=deny",
                        "--enable-native-access=io.ccl4j.bindings",
                        "--add-modules=io.ccl4j.bindings,io.ccl4j.emulator",
                        "--module-path=" + locationOf(Cann.class) + File.pathSeparator + locationOf(CallLog.class)
                                + File.pathSeparator + locationOf(NullMarked.class),
                        source.toString())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile());
        builder.environment().keySet().removeIf(name -> name.matches("CCL4J_.*|ASCEND_.*|HCCL_.*"));
        builder.environment().put("CCL4J_EMULATE", "1");
        builder.environment().put("CCL4J_EMULATOR_DEVICES", "3");
        Process jvm = builder.start();
        try {
            assertThat(jvm.waitFor(5, TimeUnit.MINUTES)).as("the JVM ended").isTrue();
        } finally {
            jvm.destroyForcibly();
        }
        assertThat(output)
                .content()
                .endsWith("rank 0 has 3.0\nrank 1 has 3.0\nrank 2 has 3.0\n")
                .doesNotContain("VIOLATION");
        assertThat(jvm.exitValue()).isZero();
    }
}
