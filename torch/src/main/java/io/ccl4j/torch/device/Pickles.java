package io.ccl4j.torch.device;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** Writes the two pickles that Python's ranks expect. A pickle is a program, so of theirs this only takes some bytes. */
final class Pickles {
    private static final byte PROTOCOL = (byte) 0x80;
    private static final byte LONG = (byte) 0x8a;
    private static final byte TUPLE_OF_ONE = (byte) 0x85;
    private static final byte TUPLE_OF_TWO = (byte) 0x86;
    private static final byte SHORT_BYTES = 'C';
    private static final byte BYTES = 'B';

    /** An id's pickle has a few names beside the id. */
    private static final int MOST_OTHER_BYTES = 1024;

    private Pickles() {}

    /** The tuple {@code (count,)}. */
    static byte[] ofShape(long count) {
        return buffer(14)
                .put(new byte[] {PROTOCOL, 3, LONG, Long.BYTES})
                .putLong(count)
                .put(new byte[] {TUPLE_OF_ONE, '.'})
                .array();
    }

    /** The ctypes structure {@code module.name} with these bytes. */
    static byte[] ofStructure(String module, String name, byte[] bytes) {
        byte[] names = ("c_ctypes\n_unpickle\nc" + module + "\n" + name + "\n}").getBytes(US_ASCII);
        return buffer(names.length + bytes.length + 11)
                .put(new byte[] {PROTOCOL, 3})
                .put(names)
                .put(BYTES)
                .putInt(bytes.length)
                .put(bytes)
                .put(new byte[] {TUPLE_OF_TWO, TUPLE_OF_TWO, 'R', '.'})
                .array();
    }

    /**
     * Takes the first bytes object of just this length that follows the name of its class. Nothing but names and framing
     * comes before it. Returns no bytes if there is none.
     */
    static byte[] bytesOfStructure(byte[] pickle, String name, int length) {
        if (pickle.length > length + MOST_OTHER_BYTES) return new byte[0];
        int named = indexOf(pickle, name.getBytes(US_ASCII), 0);
        if (named < 0) return new byte[0];
        byte[] opcode = buffer(5).put(BYTES).putInt(length).array();
        int at = indexOf(pickle, opcode, named);
        if (length < 256) {
            byte[] shortOpcode = {SHORT_BYTES, (byte) length};
            int shortAt = indexOf(pickle, shortOpcode, named);
            if (shortAt >= 0 && (at < 0 || shortAt < at)) return take(pickle, shortAt + shortOpcode.length, length);
        }
        return at < 0 ? new byte[0] : take(pickle, at + opcode.length, length);
    }

    private static byte[] take(byte[] pickle, int start, int length) {
        return pickle.length - start > length ? Arrays.copyOfRange(pickle, start, start + length) : new byte[0];
    }

    private static int indexOf(byte[] bytes, byte[] wanted, int from) {
        for (int at = from; at + wanted.length <= bytes.length; at++) {
            if (Arrays.equals(bytes, at, at + wanted.length, wanted, 0, wanted.length)) return at;
        }
        return -1;
    }

    private static ByteBuffer buffer(int length) {
        return ByteBuffer.allocate(length).order(ByteOrder.LITTLE_ENDIAN);
    }
}
