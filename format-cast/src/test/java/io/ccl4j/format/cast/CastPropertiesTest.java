package io.ccl4j.format.cast;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.format.Format;
import java.util.Arrays;
import java.util.List;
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
