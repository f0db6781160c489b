package io.ccl4j.benchmarks.compare;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MachineTest {
    @TempDir
    private Path root;

    private void cache(int cpu, int level, String sharers) throws IOException {
        Path folder =
                Files.createDirectories(root.resolve("sys/devices/system/cpu/cpu" + cpu + "/cache/index" + level));
        Files.writeString(folder.resolve("level"), level + "\n");
        Files.writeString(folder.resolve("shared_cpu_list"), sharers + "\n");
    }

    @Test
    void itSaysWhichOfTheChosenCpusShareACache() throws IOException {
        var machine = new Machine(root);
        assertThat(machine.caches(Machine.cpus("0-3"))).contains("does not say");
        for (int cpu = 0; cpu < 4; cpu++) {
            cache(cpu, 2, String.valueOf(cpu));
            cache(cpu, 3, cpu < 2 ? "0-1" : "2-3");
        }

        assertThat(machine.caches(Machine.cpus("0-3")))
                .endsWith("L2 is not shared; L3 is shared within CPUs 0-1 and within 2-3.");
        assertThat(machine.caches(Machine.cpus("1,2"))).endsWith("L3 is not shared.");
    }

    @Test
    void listsOfCpusAreThoseOfLinux() {
        assertThat(Machine.cpus("8,0,2-4").stream()).containsExactly(0, 2, 3, 4, 8);
        assertThat(Machine.list(Machine.cpus("8,0,2-4,1"))).isEqualTo("0-4,8");
        assertThat(Machine.cpus("0,x").isEmpty()).isTrue();
    }
}
