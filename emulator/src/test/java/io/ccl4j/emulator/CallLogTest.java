package io.ccl4j.emulator;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ccl4j.emulator.CallLog.Call;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CallLogTest {
    @TempDir
    Path folder;

    @Test
    void readsWhatTheLibrariesWrite() throws Throwable {
        Path file = Path.of(System.getenv("CCL4J_EMULATOR_LOG"));
        Files.deleteIfExists(file);
        var hccl = SymbolLookup.libraryLookup(PackagingTest.root("cann-9").resolve("lib64/libhccl.so"), Arena.global());
        var linker = Linker.nativeLinker();
        var init = linker.downcallHandle(hccl.findOrThrow("aclInit"), FunctionDescriptor.of(JAVA_INT, ADDRESS));
        var batch = linker.downcallHandle(
                hccl.findOrThrow("HcclBatchSendRecv"),
                FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_INT, ADDRESS, ADDRESS));
        MemorySegment none = MemorySegment.NULL;

        assertThat((int) init.invokeExact(none)).isZero();
        assertThat((int) init.invokeExact(none)).isEqualTo(100002);
        assertThat((int) batch.invokeExact(none, 0, none, none)).isZero();

        long pid = ProcessHandle.current().pid();
        assertThat(CallLog.read(file).calls())
                .containsExactly(
                        new Call(pid, -1, "aclInit", Map.of(), 0),
                        new Call(pid, -1, "aclInit", Map.of(), 100002),
                        new Call(pid, -1, "HcclBatchSendRecv", Map.of("items", "0"), 0));
    }

    @Test
    void separatesCallsFromViolationsAndIgnoresAnUnfinishedLine() throws IOException {
        CallLog log = CallLog.read(Files.writeString(folder.resolve("log"), """
                pid=7 device=1 function=HcclSend count=4 peer=0 status=0
                ccl4j-emulator: VIOLATION pid=8 device=0 aclrtFree: an address is null
                pid=8 device=0 function=aclrtFree address=(nil) status=107000
                pid=7 device=1 function=HcclSe"""));

        assertThat(log.calls()).extracting(Call::function).containsExactly("HcclSend", "aclrtFree");
        assertThat(log.calls("HcclSend"))
                .containsExactly(new Call(7, 1, "HcclSend", Map.of("count", "4", "peer", "0"), 0));
        assertThat(log.violations()).containsExactly("pid=8 device=0 aclrtFree: an address is null");
    }

    @Test
    void whatWasNotGivenBackIsAlive() throws IOException {
        CallLog log = CallLog.read(Files.writeString(folder.resolve("log"), """
                pid=7 device=0 function=aclrtMalloc bytes=64 address=0x40 status=0
                pid=8 device=0 function=aclrtMalloc bytes=32 address=0x40 status=0
                pid=7 device=0 function=aclrtFree address=0x40 status=0
                ccl4j-emulator: INJECTED pid=8 device=0 function=aclrtFree effect=fail
                pid=8 device=0 function=aclrtFree address=0x40 status=507000
                pid=7 device=0 function=HcclCommInitRootInfo bufferSize=2 comm=ab status=0
                pid=7 device=1 function=HcclCommInitRootInfo bufferSize=2 comm=ab status=0
                pid=7 device=2 function=HcclCommInitRootInfo bufferSize=2 comm=ab status=24
                pid=7 device=0 function=HcclCommDestroy comm=ab status=0
                pid=7 device=0 function=aclnnCastGetWorkspaceSize executor=0x1 status=0
                pid=7 device=0 function=aclnnCast executor=0x1 status=361001
                pid=7 device=0 function=aclrtCreateStream stream=0x2 status=0
                pid=7 device=0 function=aclrtSynchronizeStream stream=0x2 status=0
                """));

        assertThat(log.alive())
                .extracting(each -> each.kind() + " " + each.bytes() + " on "
                        + each.madeBy().device())
                .containsExactly("DEVICE_MEMORY 32 on 0", "COMMUNICATOR 5242880 on 1", "STREAM 0 on 0");
        assertThat(log.injections()).containsExactly(new CallLog.Injection(8, 0, "aclrtFree", "fail"));
        assertThat(log.violations()).isEmpty();
    }

    @Test
    void theLedgerKeepsVendorsApartAndCountsEachOpenOfImportedMemory() throws IOException {
        CallLog log = CallLog.read(Files.writeString(folder.resolve("log"), """
                pid=7 device=0 function=aclrtCreateStream stream=0x2 status=0
                pid=7 device=0 function=cuStreamCreate stream=0x2 status=0
                pid=7 device=0 function=cuStreamDestroy_v2 stream=0x2 status=0
                pid=7 device=0 function=ncclCommInitRankConfig rank=0 bytes=9 comm=ab status=7
                pid=7 device=0 function=ncclCommInitRankConfig rank=1 bytes=9 comm=ab status=7
                pid=7 device=0 function=ncclCommAbort comm=ab rank=0 status=0
                pid=7 device=0 function=cuIpcOpenMemHandle_v2 address=0x100 status=0
                pid=7 device=0 function=cuIpcOpenMemHandle_v2 address=0x100 status=0
                pid=7 device=0 function=cuIpcCloseMemHandle address=0x100 status=0
                """));

        assertThat(log.alive())
                .extracting(each -> each.madeBy().function() + " " + each.bytes())
                .containsExactly("aclrtCreateStream 0", "ncclCommInitRankConfig 9", "cuIpcOpenMemHandle_v2 0");
    }

    @Test
    void aMissingOrForeignFileIsNotMistakenForACleanRun() throws IOException {
        assertThatThrownBy(() -> CallLog.read(folder.resolve("absent")))
                .isInstanceOf(UncheckedIOException.class)
                .hasMessageContaining("absent");
        Path foreign = Files.writeString(folder.resolve("foreign"), "hello\n");
        assertThatThrownBy(() -> CallLog.read(foreign))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("hello");
    }
}
