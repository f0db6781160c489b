package io.ccl4j;

import io.ccl4j.internal.control.ControlPlane;
import io.ccl4j.internal.group.ObjectCollectives;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A group's operations on Java values, all blocking. Values travel over host links on every backend, and so cost no
 * device memory. Every result is freshly decoded, a rank's own value too.
 */
public final class ObjectGroup<T> {
    /** The most that one value may take when it is encoded: 64 MiB. Send more as a tensor. */
    public static final int MAX_BYTES = ControlPlane.MAX_MESSAGE_BYTES;

    private final ObjectCollectives arrays;
    private final Codec<T> codec;

    ObjectGroup(ObjectCollectives arrays, Codec<T> codec) {
        this.arrays = arrays;
        this.codec = codec;
    }

    /** Every rank's value, in rank order. */
    public List<T> allGather(T value) {
        return decode(arrays.allGather("allGather of objects", encode(value)));
    }

    /** The root's value. Other ranks may pass null. */
    public T broadcast(@Nullable T value, int root) {
        return codec.decode(arrays.broadcast(() -> encode(value), root));
    }

    /** Every rank's value on the root, and an empty list elsewhere. */
    public List<T> gather(T value, int root) {
        return decode(arrays.gather(encode(value), root));
    }

    /** This rank's value out of the root's list. Other ranks may pass an empty one. */
    public T scatter(List<? extends T> values, int root) {
        return codec.decode(
                arrays.scatter(() -> values.stream().map(this::encode).toList(), root));
    }

    /** Like {@link #send(Object, int, int)}, with tag 0. */
    public void send(T value, int to) {
        send(value, to, 0);
    }

    /** Sends a value. Objects match by tag in any order, and never match a tensor. */
    public void send(T value, int to, int tag) {
        arrays.send(encode(value), to, tag);
    }

    /** Like {@link #recv(int, int)}, with tag 0. */
    public T recv(int from) {
        return recv(from, 0);
    }

    public T recv(int from, int tag) {
        return codec.decode(arrays.recv(from, tag));
    }

    private byte[] encode(@Nullable T value) {
        if (value == null) throw new IllegalArgumentException("the value to send is null");
        byte[] bytes = codec.encode(value);
        if (bytes.length > MAX_BYTES) {
            throw new IllegalArgumentException("the value takes " + bytes.length + " bytes, but the limit is "
                    + MAX_BYTES + " (64 MiB); send it as a tensor");
        }
        return bytes;
    }

    private List<T> decode(List<byte[]> encoded) {
        return encoded.stream().map(codec::decode).toList();
    }
}
