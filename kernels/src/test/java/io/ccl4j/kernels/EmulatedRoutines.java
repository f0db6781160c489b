package io.ccl4j.kernels;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The library on a processor that qemu-user emulates, behind {@code driver.c}. The driver ends when this JVM does. */
final class EmulatedRoutines implements Routines {
    private static final int SYMBOL_BYTES = 32;
    private static final int REQUEST_BYTES = SYMBOL_BYTES + 20 * Long.BYTES;

    final String instructionSet;
    final boolean foreign;
    private final String processor;
    private final Process driver;

    private EmulatedRoutines(String processor, boolean foreign, Process driver) throws IOException {
        this.processor = processor;
        this.foreign = foreign;
        this.driver = driver;
        int chosen = driver.getInputStream().read();
        if (chosen < 0) throw new IOException("the driver did not start on " + processor);
        this.instructionSet = LinkedRoutines.INSTRUCTION_SETS.get(chosen);
    }

    /** Returns nothing if the emulator is not installed, or the build had no compiler for the architecture. */
    static Optional<EmulatedRoutines> start(String architecture, String processor) {
        String qemu = "qemu-" + architecture;
        Path driver = Path.of("target/native", architecture, "driver");
        if (!Files.isExecutable(driver)
                || Stream.of(System.getenv("PATH").split(File.pathSeparator))
                        .noneMatch(folder -> Files.isExecutable(Path.of(folder, qemu)))) {
            return Optional.empty();
        }
        boolean foreign = !architecture.equals(KernelLibrary.architecture());
        var command = new ArrayList<>(List.of(qemu, "-cpu", processor));
        if (foreign) command.addAll(List.of("-L", "/usr/" + architecture + "-linux-gnu"));
        command.addAll(List.of(driver.toString(), "target/classes" + KernelLibrary.resource(architecture)));
        try {
            File log = driver.resolveSibling(processor + ".log").toFile();
            Process process = new ProcessBuilder(command).redirectError(log).start();
            return Optional.of(new EmulatedRoutines(processor, foreign, process));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public synchronized void call(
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
        List<MemorySegment> segments = List.of(a, b, c, d);
        long[] offsets = {aAt, bAt, cAt, dAt};
        var buffers = new ArrayList<MemorySegment>();
        ByteBuffer request = ByteBuffer.allocate(REQUEST_BYTES).order(ByteOrder.LITTLE_ENDIAN);
        request.put(routine.symbol(instructionSet).getBytes(US_ASCII)).position(SYMBOL_BYTES);
        for (int i = 0; i < offsets.length; i++) {
            // A segment that is passed twice is sent once, so that the routine sees the two as the same memory.
            int first = segments.indexOf(segments.get(i));
            MemorySegment buffer = first == i ? segments.get(i) : MemorySegment.NULL;
            buffers.add(buffer);
            request.putLong(first)
                    .putLong(offsets[i])
                    .putLong(buffer.byteSize())
                    .putLong(buffer.address() % 64);
        }
        request.putLong(p).putLong(q).putLong(r).putLong(s);
        try {
            driver.getOutputStream().write(request.array());
            for (MemorySegment buffer : buffers) driver.getOutputStream().write(buffer.toArray(JAVA_BYTE));
            driver.getOutputStream().flush();
            for (MemorySegment buffer : buffers) {
                byte[] contents = driver.getInputStream().readNBytes((int) buffer.byteSize());
                if (contents.length < buffer.byteSize()) throw new IOException("the driver died on " + processor);
                buffer.copyFrom(MemorySegment.ofArray(contents));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public String toString() {
        return instructionSet + " on an emulated " + processor;
    }
}
