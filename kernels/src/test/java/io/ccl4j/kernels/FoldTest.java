package io.ccl4j.kernels;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import com.sun.management.ThreadMXBean;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntToLongFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Holds each build of the C library against the twin. The tests of the reducers hold the results against the rules. */
class FoldTest {
    /** The bytes before and after each operand, which must not change. The operands start at odd addresses. */
    private static final int MARGIN = 67;

    private static final Fold SUM = new Fold(ElementType.INT32, Operator.SUM, 1);

    /** The upper 16 bits of the zeros, infinities, NaNs and extremes of all the types. */
    private static final long[] EDGES = {
        0, 0x0080, 0x0400, 0x3C00, 0x3F80, 0x7B00, 0x7C00, 0x7E00, 0x7F00, 0x7F7F, 0x7F80, 0x7FC0, 0x7FF0, 0x7FF8,
        0x7FFF
    };

    @ParameterizedTest
    @EnumSource
    void everyOperatorAndPassGivesTheBitsOfTheTwin(ElementType type) {
        var random = new Random(type.name().hashCode());
        for (Operator operator : Operator.values()) {
            boolean bitwise =
                    List.of(Operator.BAND, Operator.BOR, Operator.BXOR).contains(operator);
            if (bitwise ? type.isFloating() : type == ElementType.BOOL) continue;
            for (Pass pass : Pass.values()) {
                var fold = new Fold(type, operator, factor(type, random));
                int leftWidth = pass.readsPartials() ? fold.partialWidth() : type.width;
                int elements = 300 + random.nextInt(64);
                byte[] left = operand(leftWidth, elements, _ -> awkward(leftWidth, random));
                byte[] right = operand(type.width, elements, _ -> awkward(type.width, random));
                assertSameBits(type, fold, pass, left, right, random.nextBoolean(), type + " " + operator);
            }
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"FLOAT8_E4M3FN", "FLOAT8_E5M2", "FLOAT16", "BFLOAT16"})
    void everyNarrowValueIsWidenedAndRoundedAsTheTwinDoes(ElementType type) {
        // Two bytes give all pairs of float8 values. A 16-bit value is paired with the next, and their mean is a tie.
        byte[] left = operand(type.width, 1 << 16, i -> i);
        byte[] right = operand(type.width, 1 << 16, i -> type.width == 1 ? i >> 8 : i + 1);
        for (Operator operator : List.of(Operator.SUM, Operator.AVG)) {
            assertSameBits(type, new Fold(type, operator, 0), Pass.PAIR, left, right, false, type + " " + operator);
        }
    }

    @Test
    void aNanKeepsItsPayloadAndTheFirstOfTwoWins() {
        int[] values = new int[3 * 64];
        Arrays.fill(values, 0, 64, 0x7FC00001);
        Arrays.fill(values, 32, 64, Float.floatToIntBits(1));
        Arrays.fill(values, 64, 128, 0xFFC00002);
        MemorySegment memory = MemorySegment.ofArray(values);

        new Fold(ElementType.FLOAT32, Operator.SUM, 0)
                .run(Pass.PAIR, 2, memory, 0, memory, 256, memory, 512, null, 0, 64);

        assertThat(Arrays.copyOfRange(values, 128, 160)).containsOnly(0x7FC00001);
        assertThat(Arrays.copyOfRange(values, 160, 192)).containsOnly(0xFFC00002);
    }

    @Test
    void memoryThatJavaCouldNotUseIsRefused() {
        Routines library = KernelLibrary.supported().getLast();
        MemorySegment good = Arena.ofAuto().allocate(400);
        MemorySegment closed;
        try (var arena = Arena.ofShared()) {
            closed = arena.allocate(400);
        }
        for (int place = 0; place < 4; place++) {
            int at = place;
            assertThatIndexOutOfBoundsException().isThrownBy(() -> sumWith(library, good, at, good, 1));
            assertThatIndexOutOfBoundsException().isThrownBy(() -> sumWith(library, good, at, good, -1));
            assertThatIllegalStateException().isThrownBy(() -> sumWith(library, good, at, closed, 0));
            if (place < 2) continue;
            assertThatIllegalArgumentException().isThrownBy(() -> sumWith(library, good, at, good.asReadOnly(), 0));
        }
    }

    @Test
    void aCallOfTheLibraryMakesNoGarbage() {
        Routines library = KernelLibrary.supported().getLast();
        var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        MemorySegment heap = MemorySegment.ofArray(new int[100]);
        try (var arena = Arena.ofShared()) {
            MemorySegment shared = arena.allocate(400);
            long allocated = 0;
            // The first round links the call.
            for (int round = 0; round < 2; round++) {
                long before = threads.getCurrentThreadAllocatedBytes();
                for (int i = 0; i < 1000; i++) {
                    SUM.run(library, Pass.PAIR, 2, shared, 0, heap, 0, shared, 0, heap, 0, 100);
                    BulkCopy.inPieces(library, shared, 0, heap, 0, 400);
                }
                allocated = threads.getCurrentThreadAllocatedBytes() - before;
            }
            assertThat(allocated).isLessThan(8 * 1000);
        }
    }

    /** Sums 100 values, with {@code other} as one of the four operands. */
    private static void sumWith(Routines library, MemorySegment good, int place, MemorySegment other, long offset) {
        MemorySegment[] memory = {good, good, good, good};
        long[] at = new long[4];
        memory[place] = other;
        at[place] = offset;
        SUM.run(library, Pass.PAIR, 2, memory[0], at[0], memory[1], at[1], memory[2], at[2], memory[3], at[3], 100);
    }

    /** With {@code inPlace}, the outputs are the inputs where their sizes allow it, as in an all-reduce. */
    private static void assertSameBits(
            ElementType type, Fold fold, Pass pass, byte[] left, byte[] right, boolean inPlace, String what) {
        byte[][] expected = run(null, fold, pass, left, right, inPlace);
        int outWidth = pass.writesPartials() ? fold.partialWidth() : type.width;
        for (Routines library : Libraries.ALL) {
            byte[][] actual = run(library, fold, pass, left, right, inPlace);
            for (int i = 0; i < expected.length; i++) {
                if (library instanceof EmulatedRoutines emulated && emulated.foreign && type.isFloating()) {
                    adoptSignOfNewNans(actual[i], expected[i], outWidth);
                }
                assertThat(Arrays.mismatch(actual[i], expected[i]))
                        .as("first wrong byte of output %d of %s, %s, in %s", i, what, pass, library)
                        .isEqualTo(-1);
            }
        }
    }

    private static byte[][] run(Routines library, Fold fold, Pass pass, byte[] left, byte[] right, boolean inPlace) {
        int elements = (right.length - 2 * MARGIN) / fold.width();
        int outBytes = elements * (pass.writesPartials() ? fold.partialWidth() : fold.width()) + 2 * MARGIN;
        MemorySegment a = Libraries.holding(left);
        MemorySegment b = Libraries.holding(right);
        MemorySegment out = inPlace && left.length == outBytes ? a : Libraries.holding(new byte[outBytes]);
        MemorySegment copy = inPlace && !pass.writesPartials() ? b : null;
        int count = pass == Pass.SINGLE ? 1 : pass == Pass.PAIR ? 2 : 7;
        fold.run(library, pass, count, a, MARGIN, b, MARGIN, out, MARGIN, copy, MARGIN, elements);
        return new byte[][] {out.toArray(JAVA_BYTE), b.toArray(JAVA_BYTE)};
    }

    /** The NaN that an invalid operation makes is negative on x86-64 and positive on aarch64, in Java as in C. */
    private static void adoptSignOfNewNans(byte[] actual, byte[] expected, int width) {
        long nan = width == 2 ? 0x7E00 : width == 4 ? 0x7FC0_0000 : 0x7FF8L << 48;
        for (int at = MARGIN; at + width <= actual.length - MARGIN; at += width) {
            int top = at + width - 1;
            long magnitude = actual[top] & 0x7F;
            for (int i = top - 1; i >= at; i--) magnitude = (magnitude << 8) | (actual[i] & 0xFF);
            if (magnitude == nan) actual[top] = (byte) ((actual[top] & 0x7F) | (expected[top] & 0x80));
        }
    }

    private static byte[] operand(int width, int elements, IntToLongFunction bits) {
        byte[] bytes = new byte[width * elements + 2 * MARGIN];
        Arrays.fill(bytes, (byte) 0x5A);
        for (int i = 0; i < elements; i++) {
            long value = bits.applyAsLong(i);
            for (int k = 0; k < width; k++) bytes[MARGIN + i * width + k] = (byte) (value >> (8 * k));
        }
        return bytes;
    }

    /** Returns any bits, or an edge or its neighbour, or a value near 1 whose sum with another needs rounding. */
    private static long awkward(int width, Random random) {
        long any = random.nextLong();
        int spare = Long.SIZE - Byte.SIZE * width;
        long sign = any & Long.MIN_VALUE;
        return switch (random.nextInt(4)) {
            case 0 -> any;
            case 1 -> (sign | (0x3CL << 56) | (random.nextLong() >>> 6)) >>> spare;
            default -> ((sign | (EDGES[random.nextInt(EDGES.length)] << 48)) >>> spare) + random.nextInt(4) / 3;
        };
    }

    private static long factor(ElementType type, Random random) {
        if (type == ElementType.FLOAT64) return Double.doubleToRawLongBits(random.nextGaussian());
        if (type.isFloating()) return Float.floatToRawIntBits((float) random.nextGaussian());
        return random.nextLong() >> (Long.SIZE - Byte.SIZE * type.width);
    }
}
