package io.ccl4j.kernels;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.FileOutputStream;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.ArrayList;
import java.util.List;

/** The C library, loaded into this process. Only a module with native access may initialize this class. */
final class LinkedRoutines implements Routines {
    /** A processor that has one of these has all those before it. On aarch64, the baseline is NEON. */
    static final List<String> INSTRUCTION_SETS = List.of("baseline", "avx2", "avx512");

    private static final long MFD_CLOEXEC = 1;

    /**
     * Calls any function whose arguments are the first few of these. Both architectures let a caller pass more than a
     * function takes. One handle serves all, because each takes milliseconds to link.
     */
    private static final MethodHandle CALL = Linker.nativeLinker()
            .downcallHandle(
                    FunctionDescriptor.of(
                            JAVA_LONG, ADDRESS, JAVA_LONG, ADDRESS, JAVA_LONG, ADDRESS, JAVA_LONG, ADDRESS, JAVA_LONG,
                            JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
                    Linker.Option.critical(true));

    private final String instructionSet;
    private final MemorySegment[] functions;

    private LinkedRoutines(SymbolLookup library, String instructionSet) {
        this.instructionSet = instructionSet;
        Routine[] routines = Routine.values();
        functions = new MemorySegment[routines.length];
        for (int i = 0; i < routines.length; i++) {
            functions[i] = library.findOrThrow(routines[i].symbol(instructionSet));
        }
    }

    /**
     * Loads the library, and returns its routines for each instruction set that the processor has, the best last.
     *
     * <p>The file is anonymous memory, so it needs no folder that allows execution, and goes when the process does. Its
     * descriptor stays open. Otherwise the system's loader would take a later file with that number for this library.
     */
    static List<LinkedRoutines> load(byte[] image) throws IOException {
        MemorySegment create = Linker.nativeLinker().defaultLookup().findOrThrow("memfd_create");
        int descriptor = call(create, MemorySegment.ofArray("ccl4j-kernels\0".getBytes(US_ASCII)), MFD_CLOEXEC);
        if (descriptor < 0) throw new IOException("memfd_create failed");
        String path = "/proc/self/fd/".concat(Integer.toString(descriptor));
        try (var file = new FileOutputStream(path)) {
            file.write(image);
        }
        SymbolLookup library = SymbolLookup.libraryLookup(path, Arena.global());
        int best = call(library.findOrThrow("ccl4j_instruction_set"), MemorySegment.NULL, 0);
        var supported = new ArrayList<LinkedRoutines>();
        for (int i = 0; i <= best; i++) supported.add(new LinkedRoutines(library, INSTRUCTION_SETS.get(i)));
        return supported;
    }

    @Override
    @SuppressWarnings("EnumOrdinal") // A map would cost as much as a short call.
    public void call(
            Routine routine,
            MemorySegment a,
            long aAt,
            MemorySegment b,
            long bAt,
            MemorySegment c,
            long cAt,
            MemorySegment d,
            long dAt,
            long p,
            long q,
            long r,
            long s) {
        call(functions[routine.ordinal()], a, aAt, b, bAt, c, cAt, d, dAt, p, q, r, s);
    }

    @Override
    public String toString() {
        return instructionSet;
    }

    private static int call(MemorySegment function, MemorySegment pointer, long value) {
        MemorySegment none = MemorySegment.NULL;
        return call(function, pointer, value, none, 0, none, 0, none, 0, 0, 0, 0, 0);
    }

    private static int call(
            MemorySegment function,
            MemorySegment a,
            long aAt,
            MemorySegment b,
            long bAt,
            MemorySegment c,
            long cAt,
            MemorySegment d,
            long dAt,
            long p,
            long q,
            long r,
            long s) {
        try {
            return (int) (long) CALL.invokeExact(function, a, aAt, b, bAt, c, cAt, d, dAt, p, q, r, s);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new AssertionError("a downcall throws no checked exception", e);
        }
    }
}
