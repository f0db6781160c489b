package io.ccl4j.emulator;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PackagingTest {
    static Path root(String profile) throws URISyntaxException {
        String architecture = System.getProperty("os.arch").replace("amd64", "x86_64");
        String index = "/META-INF/ccl4j/emulator/linux-%s/%s/files".formatted(architecture, profile);
        return Path.of(CallLog.class.getResource(index).toURI()).getParent();
    }

    @ParameterizedTest
    @CsvSource({
        "cann-8.2, ascendcl.so hccl.so msprofiler.so ccl4j_emulator.so",
        "cann-9, acl_rt.so ascendcl.so hcomm.so hccl.so msprofiler.so nnopbase.so opapi.so ccl4j_emulator.so",
        "cann-9-310p, acl_rt.so ascendcl.so hcomm.so hccl.so msprofiler.so nnopbase.so opapi.so ccl4j_emulator.so",
        "cann-9-910a, acl_rt.so ascendcl.so hcomm.so hccl.so msprofiler.so nnopbase.so opapi.so ccl4j_emulator.so",
        "cuda, cuda.so.1 cudart.so.13 nvidia-ml.so.1 nccl.so.2 ccl4j_emulator_cuda.so"
    })
    void aProfileHoldsAndListsTheLibrariesOfItsRelease(String profile, String names)
            throws IOException, URISyntaxException {
        Path root = root(profile);
        List<String> expected =
                Stream.of(names.split(" ")).map("lib64/lib%s"::formatted).toList();

        assertThat(Files.readAllLines(root.resolve("files"))).containsExactlyInAnyOrderElementsOf(expected);
        try (Stream<Path> present = Files.list(root.resolve("lib64"))) {
            assertThat(present.map(file -> root.relativize(file).toString()))
                    .containsExactlyInAnyOrderElementsOf(expected);
        }
    }
}
