package io.ccl4j.spi;

import io.ccl4j.DType;

/** Dense elements in device memory. */
public record Buffer(long address, long count, DType type) {
    public long byteSize() {
        return count * type.byteSize();
    }

    public Buffer slice(long offset, long length) {
        return new Buffer(address + offset * type.byteSize(), length, type);
    }

    /** The same bytes, taken as another type. */
    public Buffer as(DType other) {
        return new Buffer(address, byteSize() / other.byteSize(), other);
    }
}
