package io.ccl4j.bindings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NvidiaInstallationTest {
    private static final String WHEEL = "/lib/python3.12/site-packages/nvidia/nccl/lib";

    @TempDir
    Path root;

    private final Map<String, String> environment = new HashMap<>();

    private Path write(String file, String text) throws IOException {
        Path path = root.resolve(file);
        Files.createDirectories(path.getParent());
        return Files.writeString(path, text);
    }

    private void point(String variable, String folder) {
        environment.put(variable, root.resolve(folder).toString());
    }

    private Host host() {
        var properties = new Properties();
        properties.setProperty("os.arch", "amd64");
        return new Host(environment, properties);
    }

    private NvidiaInstallation find() {
        return NvidiaInstallation.find(host(), root);
    }

    @Test
    void ncclComesFromTheMostDeliberatePlaceThatHasIt() throws IOException {
        write("usr/lib64/libcuda.so.1", "");
        write("python/bin/python3", "");
        write("proc/self/maps", "7f00-7f01 r-xp 00000000 08:01 12    " + root.resolve("an engine/libnccl.so.2.27.3"));
        point("NCCL_HOME", "own");
        point("LD_LIBRARY_PATH", "listed");
        point("VIRTUAL_ENV", "venv");
        point("CONDA_PREFIX", "conda");
        point("PATH", "python/bin");
        point("HOME", "home");
        List<String> bestFirst = List.of(
                "an engine",
                "own/lib",
                "own",
                "listed",
                "venv" + WHEEL,
                "conda" + WHEEL,
                "conda/lib",
                "usr/lib/x86_64-linux-gnu",
                "python" + WHEEL,
                "home/.local" + WHEEL,
                "usr/local/lib/python3.10/dist-packages/nvidia/nccl/lib");

        for (String folder : bestFirst.reversed()) {
            write(folder + "/libnccl.so.2", "");
            assertThat(find().nccl().folder()).isEqualTo(root.resolve(folder));
        }
    }

    @Test
    void theDriverIsFoundWhereTheLinkerIsToldToLookButNotAmongThe32BitLibraries() throws IOException {
        write("etc/ld.so.conf.d/i386.conf", "/usr/lib/i386-linux-gnu\n");
        write("etc/ld.so.conf.d/nvidia.conf", "# the driver\n/opt/driver # moved\n");
        write("usr/lib/i386-linux-gnu/libcuda.so.1", "");
        write("opt/driver/libcuda.so.1", "");
        write("usr/lib/libnccl.so.2", "");

        assertThat(find().driver()).hasToString(root.resolve("opt/driver") + " (ld.so.conf)");
    }

    @Test
    void whatIsMissingIsNamedWithEveryPlaceTriedAndWhatIsThereIsToo() throws IOException {
        point("CONDA_PREFIX", "conda");
        assertThatThrownBy(this::find)
                .isInstanceOfSatisfying(
                        LibraryException.class, e -> assertThat(e.isAbsent()).isTrue())
                .hasMessageContainingAll(
                        "no libcuda.so.1",
                        "no libnccl.so.2",
                        root.resolve("conda/lib") + " (CONDA_PREFIX)",
                        "CCL4J_EMULATE=1");

        write("conda/lib/libnccl.so.2", "");
        assertThatThrownBy(this::find)
                .hasMessageContainingAll("no libcuda.so.1", "NCCL: " + root.resolve("conda/lib"))
                .hasMessageNotContaining("no libnccl.so.2");
    }

    @Test
    void aHomeThatHoldsNoNcclIsPointedOut() throws IOException {
        write("usr/lib/libcuda.so.1", "");
        write("usr/lib/libnccl.so.2", "");
        point("NCCL_HOME", "typo");

        assertThat(find().describe(host())).anyMatch(line -> line.startsWith("NCCL_HOME is " + root.resolve("typo")));
    }
}
