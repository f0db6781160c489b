package io.ccl4j.nccl;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NcclAdviceTest {
    @TempDir
    Path root;

    private List<String> advice(int version, int processors, boolean hasVerbs) {
        return new NcclAdvice(new NcclVersion(version), root, processors, _ -> hasVerbs).lines();
    }

    private void write(String file, String text) throws IOException {
        Files.createDirectories(root.resolve(file).getParent());
        Files.writeString(root.resolve(file), text);
    }

    @Test
    void anOldReleaseAndTooFewProcessorsAreNamed() {
        assertThat(advice(22602, 3, false)).isEmpty();
        assertThat(advice(22501, 3, false)).singleElement().asString().contains("2.25.1", "Install 2.27");
        assertThat(advice(22602, 1, false)).singleElement().asString().contains("--cpus-per-task");
    }

    @Test
    void eachThingThatRdmaLacksIsNamedInTurn() throws IOException {
        write("sys/class/infiniband/mlx5_0", "");
        write("proc/self/limits", "Max locked memory         8388608              8388608              bytes\n");
        assertThat(advice(23007, 8, false)).singleElement().asString().contains("libibverbs1");
        assertThat(advice(23007, 8, true)).singleElement().asString().contains("--device /dev/infiniband");

        write("dev/infiniband/uverbs0", "");
        assertThat(advice(23007, 8, true)).singleElement().asString().contains("memlock=-1");

        write("proc/self/limits", "Max locked memory         unlimited            unlimited            bytes\n");
        assertThat(advice(23007, 8, true)).isEmpty();
    }
}
