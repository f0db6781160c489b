package io.ccl4j.transport.store;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** The kinds of value on the wire. PyTorch sends integers in host order: little-endian on x86-64 and aarch64. */
enum Field {
    INT32(Integer.BYTES),
    INT64(Long.BYTES),
    KEY(8192),
    VALUE(8 << 20);

    /** The size of an integer, or the most that a key or value may hold. */
    final int bytes;

    Field(int bytes) {
        this.bytes = bytes;
    }

    /** Returns whether a 64-bit length comes before the content. */
    boolean hasLength() {
        return this == KEY || this == VALUE;
    }

    static byte[] int32(int value) {
        return littleEndian(new byte[Integer.BYTES]).putInt(value).array();
    }

    static byte[] int64(long value) {
        return littleEndian(new byte[Long.BYTES]).putLong(value).array();
    }

    static long toLong(byte[] int64) {
        return littleEndian(int64).getLong();
    }

    private static ByteBuffer littleEndian(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }
}
