package io.ccl4j.mesh.internal;

import io.ccl4j.Device;
import io.ccl4j.Tensor;
import io.ccl4j.format.Format;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A rank's local tensor during the steps of a redistribution. It starts as a view of the caller's tensor, which is
 * never written. This object owns the intermediate tensors, and frees each as soon as the next one is complete.
 */
public final class WorkingTensor implements AutoCloseable {
    private final Device device;
    private final Format format;
    private Tensor current;
    private @Nullable Tensor owned;

    /** Whether {@code current} is all of {@code owned}, rather than a view. */
    private boolean whole;

    public WorkingTensor(Tensor source, Device device) {
        this.device = device;
        this.current = borrow(source);
        this.format = formatOfCopy(source);
    }

    /** A view of all of a tensor, whatever its shape and strides. */
    public static Tensor borrow(Tensor tensor) {
        return tensor.shape().length == 0 ? tensor.view() : tensor.transpose(0, 0);
    }

    /** The current tensor, which is valid until the next step. */
    public Tensor current() {
        return current;
    }

    /** Gives the caller a contiguous tensor of its own, on the device and in the source's format. */
    public Tensor take() {
        moveToDevice();
        if (!whole || current.format() != format) return current.toFormat(format);
        owned = null;
        return current;
    }

    @Override
    public void close() {
        if (owned != null) owned.close();
    }

    /** The tensor on the device and in a base format, since collectives refuse most views of an internal one. */
    Tensor readable() {
        moveToDevice();
        if (current.format().isInternal()) own(current.toFormat(Format.ND));
        return current;
    }

    /** Like {@link #readable()}, but copies the tensor if it is still the caller's or is a view. */
    Tensor writable() {
        Tensor tensor = readable();
        if (!whole) own(tensor.copy());
        return current;
    }

    void narrow(int dim, Chunk chunk) {
        current = readable().narrow(dim, chunk.start(), chunk.length());
        whole = false;
    }

    /** Allocates a tensor, has {@code fill} write it, and makes it the current one. */
    void replace(long[] shape, Consumer<Tensor> fill) {
        Tensor next = device.empty(current.dtype(), format.isInternal() ? Format.ND : format, shape);
        try {
            fill.accept(next);
        } catch (RuntimeException | Error e) {
            next.close();
            throw e;
        }
        own(next);
    }

    private void moveToDevice() {
        if (!current.device().equals(device)) own(current.to(device));
    }

    private void own(Tensor next) {
        close();
        owned = next;
        current = next;
        whole = true;
    }

    /**
     * The format that a copy of this tensor would have. It differs from the tensor's own if the tensor is a view with
     * fewer dimensions than that format needs.
     */
    private static Format formatOfCopy(Tensor tensor) {
        if (!tensor.format().isInternal()) return tensor.format();
        try (Tensor probe = (tensor.shape().length == 0 ? tensor : tensor.narrow(0, 0, 0)).copy()) {
            return probe.format();
        }
    }
}
