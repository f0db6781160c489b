package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.integration.Ccl4j.Running;
import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.assertj.core.api.Assertions;

/** The commands that start the two sides of a job on a {@link Host}. */
final class PyTorch {
    /** Gloo would otherwise listen on the address of the host's name. */
    static final List<String> SETTINGS = List.of(
            "GLOO_SOCKET_IFNAME=lo",
            "OMP_NUM_THREADS=1",
            "PYTHONDONTWRITEBYTECODE=1",
            "PYTHONUNBUFFERED=1",
            "PYTHONWARNINGS=ignore",
            "CCL4J_PROTOCOL=torch");

    private PyTorch() {}

    /** The command that runs a script of the tests' {@code torch} folder. */
    static List<Object> script(String name) {
        return List.of(
                Tools.program("python"),
                Path.of("target", "test-classes", "torch", name).toAbsolutePath());
    }

    /** The command that runs a test class, which may use AssertJ. */
    static List<String> java(Class<?> program) {
        List<String> command = new ArrayList<>(Host.java(program));
        int classPath = command.indexOf("-cp") + 1;
        String assertJ = Assertions.class
                .getProtectionDomain()
                .getCodeSource()
                .getLocation()
                .getPath();
        command.set(classPath, command.get(classPath) + File.pathSeparator + assertJ);
        return command;
    }

    /** Asserts that both succeed. If one fails, the other may wait for it in vain, so that one is not awaited. */
    static void awaitBoth(Running python, Running java) {
        CompletableFuture.anyOf(python.process().onExit(), java.process().onExit())
                .completeOnTimeout(python, python.limit().toSeconds(), TimeUnit.SECONDS)
                .join();
        for (Running side : python.process().isAlive() ? List.of(java, python) : List.of(python, java)) {
            assertThat(side.await().status())
                    .as(() -> "Python:\n" + python.output() + "Java:\n" + java.output())
                    .isZero();
        }
    }
}
