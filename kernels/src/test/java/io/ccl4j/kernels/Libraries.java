package io.ccl4j.kernels;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Every build of the C routines that this machine can run. {@link KernelLibraryTest} reports those that it cannot. */
final class Libraries {
    /** An ARMv8.0 processor, which has no feature that the library could use by mistake. */
    static final Optional<EmulatedRoutines> AARCH64 = EmulatedRoutines.start("aarch64", "cortex-a53");

    /** An x86-64 processor without AVX. */
    static final Optional<EmulatedRoutines> NEHALEM = EmulatedRoutines.start("x86_64", "Nehalem");

    static final List<Routines> ALL = Stream.<Routines>concat(
                    KernelLibrary.supported().stream(),
                    Stream.of(AARCH64, NEHALEM).flatMap(Optional::stream))
            .toList();

    private Libraries() {}

    /** Returns native memory with these contents, which starts at a cache line. */
    static MemorySegment holding(byte[] contents) {
        return Arena.ofAuto().allocate(contents.length, 64).copyFrom(MemorySegment.ofArray(contents));
    }
}
