package io.ccl4j.format.cast;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** Whole casts on byte arrays. */
final class Casts {
    private Casts() {}

    static long[] longs(long... values) {
        return values;
    }

    /** The input of the recorded vectors. No byte is zero, so no element can pass for padding. */
    static byte[] input(long[] shape, int elementSize) {
        byte[] bytes = new byte[(int) Arrays.stream(shape).reduce(elementSize, Math::multiplyExact)];
        for (int k = 0; k < bytes.length; k++) bytes[k] = (byte) (1 + (((k * 2654435761L) & 0xFFFFFFFFL) >> 8) % 255);
        return bytes;
    }

    static byte[] toStorage(StorageLayout layout, int elementSize, byte[] logical, byte padding) {
        byte[] storage = new byte[(int) layout.storageElements() * elementSize];
        Arrays.fill(storage, padding);
        for (StridedCopy copy : layout.copies()) {
            HostCopy.run(copy, elementSize, MemorySegment.ofArray(logical), MemorySegment.ofArray(storage));
        }
        return storage;
    }

    static byte[] toLogical(StorageLayout layout, int elementSize, byte[] storage, int length) {
        byte[] logical = new byte[length];
        for (StridedCopy copy : layout.copies()) {
            HostCopy.run(copy.reversed(), elementSize, MemorySegment.ofArray(storage), MemorySegment.ofArray(logical));
        }
        return logical;
    }
}
