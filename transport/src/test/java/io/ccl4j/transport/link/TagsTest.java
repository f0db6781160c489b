package io.ccl4j.transport.link;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.BitSet;
import org.junit.jupiter.api.Test;

class TagsTest {
    /** This counts the probes of Netty's map, which folds a key as {@link Long#hashCode(long)} does. */
    @Test
    void tagsThatCountInAnyOfTheirBitsFindAFreeSlotAtOnce() {
        int tags = 8000;
        int mask = (1 << 14) - 1;
        for (int shift = 0; shift <= 50; shift++) {
            var taken = new BitSet();
            int probes = 0;
            for (long i = 0; i < tags; i++) {
                int slot = Long.hashCode(Tags.hash(i << shift)) & mask;
                for (probes++; taken.get(slot); probes++) slot = (slot + 1) & mask;
                taken.set(slot);
            }
            assertThat(probes).as("probes with a shift of %d", shift).isLessThan(2 * tags);
        }
    }
}
