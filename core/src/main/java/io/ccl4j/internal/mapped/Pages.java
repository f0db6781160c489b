package io.ccl4j.internal.mapped;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;

/** What Linux is asked about pages of memory, and asked to do with them. Every range is made of whole pages. */
final class Pages {
    private static final int SC_PAGESIZE = 30;
    private static final int SC_PHYS_PAGES = 85;
    private static final int RLIMIT_AS = 9;
    private static final long RLIM_INFINITY = -1;
    private static final int MADV_DONTNEED = 4;
    private static final int MADV_REMOVE = 9;
    private static final int MADV_DONTDUMP = 16;
    private static final int READ_AND_WRITE = 0x3;
    private static final int PRIVATE_FIXED_ANONYMOUS = 0x32;

    static final long SIZE = Libc.SYSCONF.call(SC_PAGESIZE, 0, 0);

    private Pages() {}

    static long physicalBytes() {
        return Libc.SYSCONF.call(SC_PHYS_PAGES, 0, 0) * SIZE;
    }

    static long roundUp(long bytes) {
        return (bytes + SIZE - 1) & -SIZE;
    }

    /**
     * Whether untouched pages cost nothing. They would use up a limit on the address space, and under strict accounting
     * the first touch of one could raise SIGBUS.
     */
    static boolean maySparselyMap() {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment limits = arena.allocate(JAVA_LONG, 2);
            return Libc.GETRLIMIT.callInt(RLIMIT_AS, limits.address(), 0) == 0
                    && limits.get(JAVA_LONG, 0) == RLIM_INFINITY
                    && !Files.readString(Path.of("/proc/sys/vm/overcommit_memory"))
                            .startsWith("2");
        } catch (IOException unknown) {
            return false;
        }
    }

    /** A core dump would otherwise fill in every untouched page. */
    static void keepOutOfCoreDumps(MemorySegment range) {
        var _ = advise(range, MADV_DONTDUMP);
    }

    /** Frees shared pages, in every process that maps them. Returns false if the kernel cannot. */
    static boolean freeShared(MemorySegment range) {
        return advise(range, MADV_REMOVE);
    }

    static void freePrivate(MemorySegment range) {
        var _ = advise(range, MADV_DONTNEED);
    }

    /** Puts zeroed pages that only this process has under the range's addresses. */
    static void makePrivate(MemorySegment range) {
        if (Libc.MMAP.call(range.address(), range.byteSize(), READ_AND_WRITE, PRIVATE_FIXED_ANONYMOUS, -1, 0)
                == Libc.FAILED) {
            throw new OutOfMemoryError(
                    "cannot take " + range.byteSize() + " bytes back from a peer; see vm.max_map_count");
        }
    }

    private static boolean advise(MemorySegment range, int advice) {
        return Libc.MADVISE.callInt(range.address(), range.byteSize(), advice) == 0;
    }
}
