package io.ccl4j.nccl;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * What lets NCCL start on a machine, and then makes it slow or unable to recover.
 *
 * @param root the root of the file system
 * @param hasLibrary whether the dynamic linker finds a library of this name
 */
record NcclAdvice(NcclVersion version, Path root, int processors, Predicate<String> hasLibrary) {
    private static final String VERBS = "libibverbs.so.1";

    /** One for the rank's own thread, one for ccl4j's, and one for NCCL's proxy. */
    private static final int PROCESSORS_OF_A_RANK = 3;

    static boolean loads(String library) {
        try (Arena arena = Arena.ofConfined()) {
            SymbolLookup.libraryLookup(library, arena);
            return true;
        } catch (IllegalArgumentException absent) {
            return false;
        }
    }

    List<String> lines() {
        List<String> lines = new ArrayList<>();
        if (!version.isAtLeast(2, 26)) {
            lines.add("NCCL " + version + " cannot order the kernels of several communicators, and its abort is slow"
                    + " or may hang, so a dead peer can cost the GPU. Install 2.27 or later.");
        }
        if (processors < PROCESSORS_OF_A_RANK) {
            lines.add("This process may use " + processors + " of the machine's processors, and a rank keeps up to "
                    + PROCESSORS_OF_A_RANK + " busy. Give it more, as with Slurm's --cpus-per-task.");
        }
        if (hasEntries("sys/class/infiniband")) adviseOnRdma(lines);
        return lines;
    }

    private void adviseOnRdma(List<String> lines) {
        String slow = "The machine has RDMA adapters, but NCCL will use TCP between hosts, since ";
        if (!hasLibrary.test(VERBS)) {
            lines.add(slow + VERBS + " is missing. Install libibverbs1 and ibverbs-providers.");
        } else if (!hasEntries("dev/infiniband")) {
            lines.add(slow + "/dev/infiniband is missing. Start a container with --device /dev/infiniband.");
        } else if (limitsLockedMemory()) {
            lines.add("RDMA pins memory, and this process may pin only a limited amount. Run 'ulimit -l unlimited',"
                    + " or start a container with --ulimit memlock=-1.");
        }
    }

    private boolean hasEntries(String folder) {
        try (Stream<Path> entries = Files.list(root.resolve(folder))) {
            return entries.findAny().isPresent();
        } catch (IOException absent) {
            return false;
        }
    }

    private boolean limitsLockedMemory() {
        try {
            return Files.readAllLines(root.resolve("proc/self/limits")).stream()
                    .anyMatch(line -> line.matches("Max locked memory +\\d.*"));
        } catch (IOException unknown) {
            return false;
        }
    }
}
