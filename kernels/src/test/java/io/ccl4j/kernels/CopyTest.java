package io.ccl4j.kernels;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIndexOutOfBoundsException;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Holds the copies of the twin, and of each build of the C library, against plain loops. */
class CopyTest {
    /** A total size that makes a plane copy stream where it can. */
    private static final long HUGE = 1L << 40;

    private final Random random = new Random(1);

    /** Null stands for the twin. */
    static List<Routines> implementations() {
        var all = new ArrayList<>(Libraries.ALL);
        all.add(null);
        return all;
    }

    @ParameterizedTest
    @MethodSource("implementations")
    void aStreamArrivesWholeAtAnyAlignment(Routines routines) {
        for (int to = 0; to <= 64; to++) assertStreams(routines, random.nextInt(64), to, 120 + random.nextInt(300));
        assertStreams(routines, 3, 5, 0);
        assertStreams(routines, 3, 5, (1 << 20) + 9);
    }

    @ParameterizedTest
    @MethodSource("implementations")
    void runsOfEveryWidthArriveWhole(Routines routines) {
        for (int width = 1; width < PlaneCopy.LONG_RUN; width++) {
            var first = new Axis(9, 2L * width + 3, width + 1);
            var second = new Axis(2, width + 1, 9L * width + 11);
            assertMoves(routines, width, first, second, 1, 0);
        }
    }

    @ParameterizedTest
    @MethodSource("implementations")
    void tilesCoverTheirRaggedEdgesWhetherOrNotTheyStream(Routines routines) {
        for (int width : new int[] {2, 32, 48, 96}) {
            for (long total : new long[] {0, HUGE}) {
                for (int rows : new int[] {11, 12}) {
                    var first = new Axis(rows, 515L * width, width);
                    assertMoves(routines, width, first, new Axis(515, width, 12L * width), rows == 11 ? 0 : 32, total);
                }
                assertMoves(
                        routines, width, new Axis(131, 9L * width, width), new Axis(9, width, 131L * width), 0, total);
            }
        }
    }

    @Test
    void aRefusedCopyWritesNothing() {
        Routines library = KernelLibrary.supported().getLast();
        MemorySegment source = Libraries.holding(noise(1024));
        MemorySegment target = Libraries.holding(new byte[1024]);
        var first = new Axis(8, 128, 32);
        var second = new Axis(4, 32, 256);
        var plane = new PlaneCopy(library, source, target, 32, first, second, 0);

        assertThatIndexOutOfBoundsException().isThrownBy(() -> plane.move(1, 0));
        assertThatIndexOutOfBoundsException().isThrownBy(() -> plane.move(0, 1));
        assertThatIndexOutOfBoundsException().isThrownBy(() -> BulkCopy.inPieces(library, source, 1, target, 0, 1024));
        assertThatIndexOutOfBoundsException().isThrownBy(() -> BulkCopy.inPieces(library, source, 0, target, -1, 512));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> new PlaneCopy(library, source, target.asReadOnly(), 32, first, second, 0).move(0, 0));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> BulkCopy.inPieces(library, source, 0, target.asReadOnly(), 0, 1024));
        assertThat(target.toArray(JAVA_BYTE)).containsOnly(0);
    }

    private void assertStreams(Routines routines, int from, int to, int bytes) {
        byte[] source = noise(from + bytes);
        byte[] expected = noise(to + bytes + 70);
        MemorySegment target = Libraries.holding(expected);
        System.arraycopy(source, from, expected, to, bytes);

        BulkCopy.inPieces(routines, MemorySegment.ofArray(source), from, target, to, bytes);

        assertThat(Arrays.mismatch(target.toArray(JAVA_BYTE), expected))
                .as("first wrong byte of %d from %d to %d", bytes, from, to)
                .isEqualTo(-1);
    }

    private void assertMoves(Routines routines, int width, Axis first, Axis second, int to, long total) {
        byte[] source = noise((int) (first.size() * first.from() + second.size() * second.from()));
        byte[] expected = noise((int) (to + first.size() * first.to() + second.size() * second.to()));
        MemorySegment target = Libraries.holding(expected);
        for (long i = 0; i < first.size(); i++) {
            for (long j = 0; j < second.size(); j++) {
                int read = (int) (i * first.from() + j * second.from());
                System.arraycopy(source, read, expected, (int) (to + i * first.to() + j * second.to()), width);
            }
        }

        new PlaneCopy(routines, MemorySegment.ofArray(source), target, width, first, second, total).move(0, to);

        assertThat(Arrays.mismatch(target.toArray(JAVA_BYTE), expected))
                .as("first wrong byte of runs of %d along %s and %s, of %d bytes in all", width, first, second, total)
                .isEqualTo(-1);
    }

    private byte[] noise(int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return bytes;
    }
}
