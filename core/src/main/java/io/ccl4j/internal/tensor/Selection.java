package io.ccl4j.internal.tensor;

import java.util.Arrays;

/** Some indices of one dimension, in a chosen order. Immutable. */
final class Selection {
    private final int dim;
    private final long[] ids;
    private final long[] shape;

    /** Checks that the ids are in range and, if they are {@code written}, that none is repeated. */
    Selection(Layout all, int dim, long[] chosen, boolean written, int elementSize) {
        this.dim = all.dimension(dim);
        ids = chosen.clone();
        for (long id : ids) {
            if (id < 0 || id >= all.size(dim)) {
                throw new IllegalArgumentException("id " + id + " is out of range: dimension " + dim + " of shape "
                        + Arrays.toString(all.shape()) + " has " + all.size(dim) + " entries, counted from 0");
            }
        }
        if (written) checkDistinct();
        long[] sizes = all.shape().clone();
        sizes[this.dim] = ids.length;
        shape = Layout.dense(sizes, elementSize).shape();
    }

    int dim() {
        return dim;
    }

    int count() {
        return ids.length;
    }

    long id(int index) {
        return ids[index];
    }

    /** The shape of what is selected. */
    long[] shape() {
        return shape;
    }

    /** The index just past the ids that count up by one from the one at {@code first}. */
    int endOfRun(int first) {
        int end = first + 1;
        while (end < ids.length && ids[end] == ids[end - 1] + 1) end++;
        return end;
    }

    private void checkDistinct() {
        long[] sorted = ids.clone();
        Arrays.sort(sorted);
        for (int i = 1; i < sorted.length; i++) {
            if (sorted[i] == sorted[i - 1]) {
                throw new IllegalArgumentException(
                        "id " + sorted[i] + " is repeated, so two values would be written to the same place");
            }
        }
    }
}
