package io.ccl4j.bindings;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NvidiaTest {
    @TempDir
    Path folder;

    private Fork installedWithout(String function) throws Exception {
        StubRoot root = new StubRoot(folder)
                .with("libcuda.so.1", StubRoot.stubs(Abi.CUDA, name -> name.startsWith("cu")))
                .with(
                        "libnccl.so.2",
                        StubRoot.stubs(Abi.CUDA, name -> name.startsWith("nccl") && !name.equals(function)));
        return new Fork(folder).variable("LD_LIBRARY_PATH", root.root().resolve("lib64"));
    }

    @Test
    void anInstallationLoadsWithoutACallAndIsDescribed() throws Exception {
        String place = folder.resolve("lib64") + " (LD_LIBRARY_PATH)";
        assertThat(installedWithout("").output("load-nvidia")).contains("CUDA driver: " + place, "NCCL: " + place);
    }

    @Test
    void aReleaseWithoutMemoryStatisticsLoads() throws Exception {
        assertThat(installedWithout("ncclCommMemStats").output("load-nvidia")).contains("NCCL: " + folder);
    }

    @Test
    void aReleaseThatLacksAFunctionIsRefusedByName() throws Exception {
        assertThat(installedWithout("ncclCommFinalize").output("load-nvidia"))
                .contains("absent=false", "lacks ncclCommFinalize", "NCCL 2.19 or later");
    }
}
