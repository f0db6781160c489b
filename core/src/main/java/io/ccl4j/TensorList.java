package io.ccl4j;

import java.util.AbstractList;
import java.util.List;
import java.util.RandomAccess;

/** Tensors in a list that cannot be changed. Closing it closes them all. */
public final class TensorList extends AbstractList<Tensor> implements RandomAccess, AutoCloseable {
    private final List<Tensor> tensors;

    private TensorList(List<Tensor> tensors) {
        this.tensors = tensors;
    }

    /** Takes over the tensors. */
    public static TensorList of(List<Tensor> tensors) {
        return new TensorList(List.copyOf(tensors));
    }

    /** Takes over the tensors. */
    public static TensorList of(Tensor... tensors) {
        return new TensorList(List.of(tensors));
    }

    @Override
    public Tensor get(int index) {
        return tensors.get(index);
    }

    @Override
    public int size() {
        return tensors.size();
    }

    @Override
    public void close() {
        tensors.forEach(Tensor::close);
    }
}
