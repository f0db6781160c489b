package io.ccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;

@Tag("slow")
@Execution(CONCURRENT)
class EmulatorCommandTest {
    /** With an argument it frees its memory twice, and pays no heed to the result. */
    private static final String PROGRAM = """
            #include <acl/acl.h>
            #include <acl/acl_prof.h>
            #include <hccl/hccl.h>
            #include <hccl/hccl_types.h>
            #include <stdio.h>

            int main(int count, char **arguments) {
                void *memory;
                HcclRootInfo info;
                HcclCommConfig config;
                HcclComm comm;
                aclrtStream stream;
                HcclCommConfigInit(&config);
                if (aclInit(NULL) || aclrtSetDevice(0) || HcclGetRootInfo(&info)) return 10;
                if (HcclCommInitRootInfoConfig(1, &info, 0, &config, &comm) || aclrtCreateStream(&stream)) return 11;
                if (aclrtMalloc(&memory, 8, ACL_MEM_MALLOC_HUGE_ONLY)) return 12;
                if (HcclBroadcast(memory, 8, HCCL_DATA_TYPE_INT8, 0, comm, stream)) return 13;
                if (aclrtSynchronizeStream(stream) || HcclCommDestroy(comm) || aclrtFree(memory)) return 14;
                if (count > 1 && arguments[1]) aclrtFree(memory);
                printf("capability %u, profiler %d\\n", HcclGetCommConfigCapability(), aclprofFinalize());
                return 0;
            }
            """;

    private static final String BUILD =
            "cc -Wall -Wextra -Werror program.c -o program -Wl,--copy-dt-needed-entries -lhccl -lascendcl -lmsprofiler";

    @TempDir
    Path folder;

    private Shell shell;

    @BeforeEach
    void writeProgram() throws IOException {
        shell = new Shell(folder);
        shell.write("program.c", PROGRAM);
    }

    @Test
    void anInstallationBuildsAndRunsAProgramWithoutJavaAndCanBeReplaced() throws Exception {
        String name = "it's $HOME `id`";
        String line = "set -eu; . \"./$0/set_env.sh\"; test -d \"$ASCEND_HOME_PATH/lib64\"; " + BUILD + "; ./program";
        shell.ccl4j("emulator", "install", name).lines();
        assertThat(shell.start("sh", "-c", line, name).await().lines())
                .containsExactly("capability 12, profiler 207000");

        shell.ccl4j("emulator", "install", name, "--emulator-profile", "cann-8.2")
                .lines();
        assertThat(folder.resolve(name + "/lib64/libhcomm.so")).doesNotExist();
        assertThat(shell.start("sh", "-c", line, name).await().lines())
                .containsExactly("capability 5, profiler 207000");
    }

    @Test
    void theVendorsOwnFilesAreNeverReplaced() throws Exception {
        Path real = shell.write("cann/lib64/libhccl.so", "real");
        Shell.Result result = shell.ccl4j("emulator", "install", "cann");

        assertThat(result.status()).isEqualTo(Main.BAD_USAGE);
        assertThat(result.err()).contains("libhccl.so is in the way");
        assertThat(real).hasContent("real");
        assertThat(folder.resolve("cann/set_env.sh")).doesNotExist();
    }

    @Test
    void aFolderThatCannotBeMadeIsNamed() throws Exception {
        Shell.Result result = shell.ccl4j("emulator", "install", "program.c/cann");

        assertThat(result.status()).isEqualTo(Main.BAD_USAGE);
        assertThat(result.err()).contains("cannot install in program.c/cann").doesNotContain("Exception");
    }

    @Test
    void aViolationFailsACommandThatHidesItUnlessItsRuleIsWaived() throws Exception {
        Shell.Result broken =
                shell.ccl4j("emulator", "exec", "--", "sh", "-c", BUILD + " && ./program twice 2>/dev/null");
        assertThat(broken.status()).isOne();
        assertThat(broken.err())
                .contains("recorded 1 violation", "aclrtFree", "[bad-address]", "not support aclprofFinalize");

        Shell.Result waived = shell.ccl4j(
                "emulator", "exec", "--waive", "race", "--waive", "aclrtFree:bad-address", "./program", "--twice");
        assertThat(waived.lines()).containsExactly("capability 12, profiler 207000");
        assertThat(waived.err()).contains("waived 1 violation").doesNotContain("VIOLATION");
        assertThat(folder.resolve("tmp")).isEmptyDirectory();
    }

    @Test
    void aCommandKeepsItsArgumentsAndItsStatus() throws Exception {
        String line = "test -f \"$NCCL_HOME/lib/libnccl.so\" && echo \"$0\"; exit 7";
        Shell.Result result =
                shell.ccl4j("emulator", "exec", "--emulator-profile", "cuda", "--", "sh", "-c", line, "$a *");
        assertThat(result).isEqualTo(new Shell.Result(7, "$a *\n", ""));
    }

    @Test
    void aSignalStopsTheCommandAndItsChildren() throws Exception {
        Shell.Running running = shell.startCcl4j("emulator", "exec", "--", "sh", "-c", "sleep 600 & echo $!; wait");
        while (running.process().isAlive() && !Files.readString(running.out()).endsWith("\n")) Thread.sleep(20);
        Path state = Path.of("/proc", Files.readString(running.out()).strip(), "cwd");
        running.process().destroy();

        assertThat(running.await().status()).isEqualTo(128 + 15);
        // A process that has ended has no working folder, even before it is reaped.
        for (int look = 0; look < 3000 && Files.exists(state); look++) Thread.sleep(20);
        assertThat(Files.exists(state)).as("the child is still running").isFalse();
        assertThat(folder.resolve("tmp")).isEmptyDirectory();
    }

    @Test
    void anUnknownProfileIsNamedWithTheChoices() throws Exception {
        Shell.Result result = shell.set("CCL4J_EMULATOR_PROFILE", "cann-7").ccl4j("emulator", "exec", "true");
        assertThat(result.status()).isEqualTo(Main.BAD_USAGE);
        assertThat(result.err()).contains("'cann-7'", "cann-9", "cuda");
    }
}
