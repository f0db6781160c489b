package io.ccl4j.format.cast;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;

/**
 * Which slot of a storage holds each logical element.
 *
 * <p>A logical position is a number whose digits are the indices of the dimensions, and one dimension may be cut into
 * blocks of C0, which gives it two digits. The slot is a weighted sum of the digits. So a strided set of positions is
 * a strided set of slots, as long as no step within the set carries from one digit into the next. Any set is cut into
 * pieces for which that holds, and a slice of the tensor needs at most three.
 */
final class Placement {
    private final long[] shape;
    private final long[] strides;
    private final int cut;
    private final int c0;

    /**
     * @param shape the logical sizes, none of them 0
     * @param strides the storage stride of each dimension; for {@code cut}, from one block to the next
     * @param cut the dimension whose blocks of {@code c0} are adjacent slots, or -1
     */
    Placement(long[] shape, long[] strides, int cut, int c0) {
        this.shape = shape;
        this.strides = strides;
        this.cut = cut;
        this.c0 = c0;
    }

    /** See {@link StorageLayout#locate}. */
    List<StridedCopy> locate(StridedCopy copy, int limit) {
        List<StridedCopy> located = new ArrayList<>(2);
        Deque<StridedCopy> pending = new ArrayDeque<>();
        pending.push(copy.simplified());
        while (!pending.isEmpty() && located.size() <= limit) {
            StridedCopy piece = pending.pop();
            if (!splitAtACarry(piece, pending)) located.add(inSlots(piece));
        }
        return located;
    }

    /** Whether the two differ at most in the size of their first dimension. */
    boolean hasBatchesLike(Placement other) {
        return cut == other.cut
                && c0 == other.c0
                && Arrays.equals(strides, other.strides)
                && Arrays.equals(shape, 1, shape.length, other.shape, 1, other.shape.length);
    }

    /** Finds the lowest digit that carries within the piece. Returns false if there is none. */
    private boolean splitAtACarry(StridedCopy piece, Deque<StridedCopy> pending) {
        long unit = 1;
        for (int dim = shape.length - 1; dim > 0; unit *= shape[dim--]) {
            if (split(piece, unit, shape[dim], shape[dim], pending)) return true;
            if (dim == cut && split(piece, unit, shape[dim], c0, pending)) return true;
        }
        return false;
    }

    /** Splits the piece if it carries out of the digit {@code position / unit % size % radix}. */
    private static boolean split(StridedCopy piece, long unit, long size, long radix, Deque<StridedCopy> pending) {
        long[] sizes = piece.sizes();
        long[] steps = piece.targetStrides();
        long first = piece.targetOffset() / unit % size % radix;
        long last = first;
        int axis = 0;
        for (int each = 0; each < sizes.length; each++) {
            steps[each] = sizes[each] == 1 ? 0 : steps[each] / unit % size % radix;
            last += (sizes[each] - 1) * steps[each];
            if (steps[each] > steps[axis]) axis = each;
        }
        if (last < radix) return false;

        long step = steps[axis];
        long beforeCarry = Math.floorDiv(radix - 1 - last, step) + sizes[axis];
        long period = radix / Shapes.gcd(radix, step);
        boolean alignsTheRest = first >= step && beforeCarry > 0 && (first + beforeCarry * step) % radix < step;
        // After a period the digit is the same again, so all the whole periods are one more dimension of the piece.
        boolean folds = sizes[axis] > period && !(alignsTheRest && radix % step == 0);
        long head = folds ? sizes[axis] / period * period : Math.max(beforeCarry, 1);
        if (head < sizes[axis]) pending.push(piece.narrowed(axis, head, sizes[axis] - head));
        StridedCopy front = piece.narrowed(axis, 0, head);
        pending.push(folds ? front.folded(axis, period) : front);
        return true;
    }

    private StridedCopy inSlots(StridedCopy piece) {
        long[] steps = piece.targetStrides();
        for (int axis = 0; axis < steps.length; axis++) steps[axis] = slot(steps[axis]);
        return new StridedCopy(
                piece.sizes(), piece.sourceStrides(), piece.sourceOffset(), steps, slot(piece.targetOffset()));
    }

    private long slot(long position) {
        long slot = 0;
        long rest = position;
        for (int dim = shape.length - 1; dim > 0; rest /= shape[dim--]) {
            long index = rest % shape[dim];
            slot += dim == cut ? index / c0 * strides[dim] + index % c0 : index * strides[dim];
        }
        return slot + rest * strides[0];
    }
}
