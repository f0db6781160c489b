package io.ccl4j.format.cast;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.format.Format;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class CastPropertiesTest {
    record Cast(Format format, List<Long> sizes, int elementSize) {
        long[] shape() {
            return sizes.stream().mapToLong(Long::longValue).toArray();
        }

        StorageLayout layout() {
            return StorageLayout.of(format, shape(), elementSize);
        }
    }

    @Provide
    Arbitrary<Cast> casts() {
        Arbitrary<List<Long>> shapes = Arbitraries.of(0L, 1L, 1L, 2L, 2L, 3L, 5L, 15L, 16L, 17L, 32L, 33L, 70L, 130L)
                .list()
                .ofMaxSize(5)
                .filter(sizes -> sizes.stream().reduce(1L, Math::multiplyExact) <= 20_000);
        return Arbitraries.of(Format.class)
                .flatMap(format -> Combinators.combine(
                                shapes.filter(sizes -> StorageLayout.accepts(format, sizes.size())),
                                Arbitraries.of(1, 2, 4, 8, 16))
                        .as((sizes, elementSize) -> new Cast(format, sizes, elementSize)));
    }

    @Property(seed = "29")
    void aRoundTripRestoresEveryBitWhateverThePaddingHolds(@ForAll("casts") Cast cast) {
        byte[] logical = Casts.input(cast.shape(), cast.elementSize);
        byte[] storage = Casts.toStorage(cast.layout(), cast.elementSize, logical, (byte) 0x5A);
        assertThat(Casts.toLogical(cast.layout(), cast.elementSize, storage, logical.length))
                .isEqualTo(logical);
    }

    /** Any strides at all, so that the pieces must be right also where every digit carries. */
    @Property(seed = "31")
    void aViewIsLocatedAtTheSlotsThatAWholeCastGivesItsElements(@ForAll("casts") Cast cast, @ForAll long seed) {
        StorageLayout layout = cast.layout();
        int total = (int) Arrays.stream(cast.shape()).reduce(1, Math::multiplyExact);
        long[] slotOf = targets(layout.copies(), total);
        var random = new SplittableRandom(seed);
        long offset = random.nextInt(Math.max(total, 1));
        long[] sizes = new long[3];
        long[] strides = new long[3];
        long room = total - 1 - offset;
        for (int dim = 0; dim < 3 && total > 0; dim++) {
            strides[dim] = 1L + random.nextInt(1 << random.nextInt(9));
            sizes[dim] = 1 + random.nextLong(Math.min(room / strides[dim] + 1, 40));
            room -= (sizes[dim] - 1) * strides[dim];
        }
        var view = new StridedCopy(sizes, new long[] {sizes[1] * sizes[2], sizes[2], 1}, 0, strides, offset);
        int count = (int) view.elements();

        long[] expected = Arrays.stream(targets(List.of(view), count))
                .map(position -> slotOf[(int) position])
                .toArray();
        assertThat(Arrays.mismatch(targets(layout.locate(view, Integer.MAX_VALUE), count), expected))
                .isEqualTo(-1);
    }

    /** The target of each source element, which must be moved exactly once. */
    private static long[] targets(List<StridedCopy> copies, int count) {
        long[] targets = new long[count];
        Arrays.fill(targets, -1);
        assertThat(copies.stream().mapToLong(StridedCopy::elements).sum()).isEqualTo(count);
        for (StridedCopy copy : copies) {
            long[] sizes = copy.sizes();
            long[] from = copy.sourceStrides();
            long[] to = copy.targetStrides();
            for (long i = 0; i < copy.elements(); i++) {
                long source = copy.sourceOffset();
                long target = copy.targetOffset();
                long rest = i;
                for (int dim = 0; dim < sizes.length; rest /= sizes[dim++]) {
                    source += rest % sizes[dim] * from[dim];
                    target += rest % sizes[dim] * to[dim];
                }
                targets[(int) source] = target;
            }
        }
        return targets;
    }

    @Property(seed = "30")
    void eachElementTakesOneSlotAndThePaddingStaysZero(@ForAll("casts") Cast cast) {
        StorageLayout layout = cast.layout();
        byte[] logical = Casts.input(cast.shape(), cast.elementSize);
        byte[] storage = Casts.toStorage(layout, cast.elementSize, logical, (byte) 0);
        long zeros =
                IntStream.range(0, storage.length).filter(i -> storage[i] == 0).count();
        assertThat(zeros).isEqualTo(storage.length - logical.length);
        assertThat(layout.isPadded()).isEqualTo(zeros > 0);
        assertThat(Arrays.stream(layout.storageShape()).reduce(cast.elementSize, Math::multiplyExact))
                .isEqualTo(storage.length);
    }
}
