package io.ccl4j.format.cast;

import static io.ccl4j.format.cast.Casts.longs;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class HostCopyTest {
    private static final long[] SIZES = {1, 2, 3, 7, 8, 16, 17, 32, 64, 129, 300};

    enum Memory {
        NATIVE,
        BYTES,
        CHARS,
        SHORTS,
        INTS,
        FLOATS,
        LONGS,
        DOUBLES;

        /** Returns a segment with this content, so many bytes off its natural alignment. */
        MemorySegment holding(byte[] content, int skew) {
            int bytes = content.length + skew;
            MemorySegment whole = switch (this) {
                case NATIVE -> Arena.ofAuto().allocate(bytes);
                case BYTES -> MemorySegment.ofArray(new byte[bytes]);
                case CHARS -> MemorySegment.ofArray(new char[bytes / 2 + 1]);
                case SHORTS -> MemorySegment.ofArray(new short[bytes / 2 + 1]);
                case INTS -> MemorySegment.ofArray(new int[bytes / 4 + 1]);
                case FLOATS -> MemorySegment.ofArray(new float[bytes / 4 + 1]);
                case LONGS -> MemorySegment.ofArray(new long[bytes / 8 + 1]);
                case DOUBLES -> MemorySegment.ofArray(new double[bytes / 8 + 1]);
            };
            return whole.asSlice(skew, content.length).copyFrom(MemorySegment.ofArray(content));
        }
    }

    @Property(seed = "31", tries = 3000)
    void aCopyMatchesAnElementByElementCopy(@ForAll Random random, @ForAll Memory from, @ForAll Memory to) {
        long[] sizes = randomSizes(random);
        long[] sourceStrides = randomStrides(sizes, random);
        for (int dim = 0; dim < sizes.length; dim++) {
            if (random.nextInt(8) == 0) sourceStrides[dim] = 0;
        }
        var copy = new StridedCopy(
                sizes, sourceStrides, random.nextInt(5), randomStrides(sizes, random), random.nextInt(5));
        assertCopies(copy, 1 << random.nextInt(5), from, to, random);
    }

    @Test
    void runsOfEveryWidthArriveWhole() {
        var random = new Random(1);
        for (long width = 1; width <= 260; width++) {
            var copy = new StridedCopy(longs(131, width), longs(width + 3, 1), 0, longs(width + 1, 1), 0);
            assertCopies(copy, 1, Memory.NATIVE, Memory.NATIVE, random);
        }
    }

    @Test
    void streamedTilesCoverTheirRaggedEdges() {
        var random = new Random(2);
        for (long width : longs(32, 48, 64, 96)) {
            long rowStride = 4096 * Math.ceilDiv(515 * width, 4096);
            long stripStride = rowStride + width;
            var wide = new StridedCopy(
                    longs(11, 515, width), longs(rowStride, width, 1), 0, longs(width, 11 * width, 1), 0);
            var aliased =
                    new StridedCopy(longs(11, 19, width), longs(4096, width, 1), 0, longs(width, stripStride, 1), 0);
            for (StridedCopy copy : List.of(wide, wide.reversed(), aliased, aliased.reversed())) {
                assertCopies(copy, 1, Memory.NATIVE, Memory.NATIVE, random);
            }
        }
    }

    @ParameterizedTest
    @EnumSource
    void aLongFillRepeatsItsValueAndStopsAtTheEnd(Memory memory) {
        for (int elementSize = 1; elementSize <= 16; elementSize *= 2) {
            var fill = new StridedCopy(longs(2, 50_001), longs(1, 0), 1, longs(50_002, 1), 1);
            assertCopies(fill, elementSize, Memory.BYTES, memory, new Random(2));
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"FLOATS", "DOUBLES"})
    void signallingNansAndNegativeZeroKeepTheirBits(Memory memory) {
        long[] bits = new long[64];
        long[] awkward = {0x7F800001_FF800001L, 0x7FF00000_00000001L, 0x80000000_80000000L, 0x80000000_00000000L};
        Arrays.setAll(bits, i -> awkward[i % awkward.length]);
        byte[] content = MemorySegment.ofArray(bits).toArray(JAVA_BYTE);
        MemorySegment target = memory.holding(new byte[content.length], 0);
        var swapBlocks = new StridedCopy(longs(2, 4, 16), longs(16, 32, 1), 0, longs(64, 16, 1), 0);
        HostCopy.run(swapBlocks, 4, memory.holding(content, 0), target);
        assertThat(target.toArray(JAVA_BYTE)).isEqualTo(content);
    }

    @Test
    void offsetsAndStridesReachPastFourGigabytes(@TempDir Path folder) throws IOException {
        long far = (1L << 32) + 5;
        try (var arena = Arena.ofConfined();
                var file = FileChannel.open(
                        folder.resolve("sparse"),
                        StandardOpenOption.CREATE_NEW,
                        StandardOpenOption.READ,
                        StandardOpenOption.WRITE)) {
            MemorySegment huge = file.map(FileChannel.MapMode.READ_WRITE, 0, 2 * far + 300, arena);
            for (long width : longs(1, 4, 8, 32, 300)) {
                byte[] rows = new byte[(int) (2 * width)];
                new Random(width).nextBytes(rows);
                var spread = new StridedCopy(longs(2, width), longs(width, 1), 0, longs(far, 1), far);
                HostCopy.run(spread, 1, MemorySegment.ofArray(rows), huge);
                assertThat(rows).endsWith(huge.asSlice(2 * far, width).toArray(JAVA_BYTE));
                byte[] back = new byte[rows.length];
                HostCopy.run(spread.reversed(), 1, huge, MemorySegment.ofArray(back));
                assertThat(back).isEqualTo(rows);
            }
        }
    }

    @Test
    void aCopyThatLeavesASegmentWritesNothing() {
        MemorySegment source = MemorySegment.ofArray(new int[] {1, 2, 3, 4});
        int[] target = new int[4];
        for (long stride : longs(4, 1L << 62, Long.MAX_VALUE)) {
            var copy = new StridedCopy(longs(2), longs(1), 0, longs(stride), 0);
            for (StridedCopy way : new StridedCopy[] {copy, copy.reversed()}) {
                assertThatIndexOutOfBoundsException()
                        .isThrownBy(() -> HostCopy.run(way, 4, source, MemorySegment.ofArray(target)));
            }
        }
        assertThat(target).containsOnly(0);
    }

    @Test
    void anEmptyCopyTouchesNoMemory() {
        byte[] target = {7};
        HostCopy.run(
                new StridedCopy(longs(3, 0), longs(1, 1), 9, longs(1, 1), 0),
                1,
                MemorySegment.NULL,
                MemorySegment.ofArray(target));
        assertThat(target).containsExactly(7);
    }

    private static void assertCopies(StridedCopy copy, int size, Memory from, Memory to, Random random) {
        long last = copy.elements() - 1;
        byte[] source = new byte[(slot(copy, last) + 1) * size];
        byte[] before = new byte[(slot(copy.reversed(), last) + 1) * size];
        var noise = new Random(random.nextLong());
        noise.nextBytes(source);
        noise.nextBytes(before);
        byte[] expected = before.clone();
        StridedCopy back = copy.reversed();
        for (long i = 0; i <= last; i++)
            System.arraycopy(source, slot(copy, i) * size, expected, slot(back, i) * size, size);

        MemorySegment target = to.holding(before, random.nextInt(8));
        HostCopy.run(copy, size, from.holding(source, random.nextInt(8)).asReadOnly(), target);
        assertThat(Arrays.mismatch(target.toArray(JAVA_BYTE), expected))
                .as("first wrong byte of %s, %s-byte elements", copy, size)
                .isEqualTo(-1);
    }

    /** Returns where the source keeps the element with this row-major index. */
    private static int slot(StridedCopy copy, long index) {
        long[] sizes = copy.sizes();
        long[] strides = copy.sourceStrides();
        long slot = copy.sourceOffset();
        for (int dim = sizes.length - 1; dim >= 0; dim--) {
            slot += index % sizes[dim] * strides[dim];
            index /= sizes[dim];
        }
        return Math.toIntExact(slot);
    }

    private static long[] randomSizes(Random random) {
        long[] sizes = new long[random.nextInt(6)];
        do {
            Arrays.setAll(sizes, _ -> SIZES[random.nextInt(SIZES.length)]);
        } while (Arrays.stream(sizes).reduce(1, Math::multiplyExact) > 40_000);
        return sizes;
    }

    /** Returns the strides of a permuted and sliced view. Half of them keep the last dimension innermost. */
    private static long[] randomStrides(long[] sizes, Random random) {
        var order = IntStream.range(0, sizes.length).boxed().collect(Collectors.toList());
        Collections.shuffle(
                sizes.length > 0 && random.nextBoolean() ? order.subList(0, sizes.length - 1) : order, random);
        long[] strides = new long[sizes.length];
        long stride = random.nextInt(5) == 0 ? 2 : 1;
        for (int dim : order.reversed()) {
            strides[dim] = stride;
            stride = stride * sizes[dim] + (random.nextInt(3) == 0 ? 3 : 0);
        }
        return strides;
    }
}
