package io.ccl4j.bindings.internal;

import static java.lang.foreign.MemorySegment.NULL;
import static java.lang.foreign.ValueLayout.ADDRESS;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Lets a test turn the emulator on, and change its settings while this process runs. */
public final class EmulatorControl {
    /** Each vendor's libraries have a core of their own. */
    private static final List<SymbolLookup> CORES = new CopyOnWriteArrayList<>();

    private static volatile boolean on;

    private EmulatorControl() {}

    /** While this is on, the loaders take the emulator whatever {@code CCL4J_EMULATE} says. */
    public static void setOn(boolean value) {
        on = value;
    }

    public static boolean isOn() {
        return on;
    }

    /** Notes the private library of an emulator that has just been loaded. */
    public static void attach(Path core) {
        CORES.add(SymbolLookup.libraryLookup(core, Arena.global()));
    }

    /**
     * Has each loaded emulator copy its log to a file, and replaces its faults and waivers. An empty argument brings
     * back what the environment says.
     *
     * @throws IllegalArgumentException if the emulator refuses one of them
     */
    public static void configure(String log, String faults, String waivers) {
        for (SymbolLookup core : CORES) {
            MemorySegment complaint;
            try (Arena arena = Arena.ofConfined()) {
                complaint = (MemorySegment) Linker.nativeLinker()
                        .downcallHandle(
                                core.findOrThrow("emu_configure"),
                                FunctionDescriptor.of(ADDRESS, ADDRESS, ADDRESS, ADDRESS))
                        .invokeExact(text(log, arena), text(faults, arena), text(waivers, arena));
            } catch (Throwable e) {
                throw new IllegalStateException("cannot configure the emulator; is it of this ccl4j's version?", e);
            }
            if (complaint.address() != 0) {
                throw new IllegalArgumentException(
                        complaint.reinterpret(Integer.MAX_VALUE).getString(0));
            }
        }
    }

    private static MemorySegment text(String value, Arena arena) {
        return value.isEmpty() ? NULL : arena.allocateFrom(value);
    }
}
