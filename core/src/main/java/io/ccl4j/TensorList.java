package io.ccl4j;

import java.util.AbstractList;
import java.util.List;
import java.util.RandomAccess;

/** New tensors, in a list that cannot be changed. Closing it closes them all. */
public final class TensorList extends AbstractList<Tensor> implements RandomAccess, AutoCloseable {
    private final List<Tensor> tensors;

    TensorList(List<Tensor> tensors) {
        this.tensors = tensors;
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
