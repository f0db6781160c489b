package io.ccl4j.internal.call;

import io.ccl4j.internal.tensor.Overlap;
import io.ccl4j.internal.tensor.View;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * The input or the output of a collective: parts that follow one another, all in one tensor or in a tensor each.
 *
 * @param counts the elements of each part
 * @param total the elements of all the parts
 * @param rowSize the elements in a row, if the caller counted the parts in rows, and otherwise 0
 */
@SuppressWarnings("ArrayRecordComponent") // The counts are never written, and operands are never compared.
public record Operand(List<View> tensors, long[] counts, long total, long rowSize) {
    /** One empty part, in no tensor. */
    static final Operand NONE = none(1);

    private Operand(List<View> tensors, long[] counts, long rowSize) {
        this(tensors, counts, sum(counts), rowSize);
    }

    public static Operand of(View tensor) {
        return new Operand(List.of(tensor), new long[] {tensor.numel()}, 0);
    }

    /** A part for each tensor. */
    public static Operand of(List<View> tensors) {
        if (tensors.isEmpty()) throw new IllegalArgumentException("the list of tensors is empty");
        return new Operand(tensors, tensors.stream().mapToLong(View::numel).toArray(), 0);
    }

    /** A tensor for each of {@code ranks}. */
    public static Operand perRank(List<View> tensors, int ranks) {
        if (tensors.size() != ranks) {
            throw new IllegalArgumentException(
                    "the list needs a tensor for each of the " + ranks + " ranks, but has " + tensors.size());
        }
        return of(tensors);
    }

    /** One tensor that holds a part like {@code part} for each of {@code ranks}. */
    public static Operand perRank(View whole, View part, int ranks) {
        long[] shape = whole.shape();
        long[] each = part.shape();
        boolean flat = shape.length <= 1 || each.length <= 1;
        boolean stacked = !flat && shape[0] == ranks && Arrays.equals(shape, 1, shape.length, each, 0, each.length);
        boolean concatenated = !flat && Arrays.equals(shape, 1, shape.length, each, 1, each.length);
        if (whole.numel() % ranks != 0 || whole.numel() / ranks != part.numel() || !(flat || stacked || concatenated)) {
            throw new IllegalArgumentException("shape " + Arrays.toString(shape) + " is not " + ranks + " times "
                    + Arrays.toString(each) + ", concatenated or stacked on dimension 0");
        }
        long[] counts = new long[ranks];
        Arrays.fill(counts, part.numel());
        return new Operand(List.of(whole), counts, 0);
    }

    /** One tensor that is cut along dimension 0 into so many rows for each rank, or evenly if there are no splits. */
    public static Operand split(View whole, long[] splits, int ranks) {
        long rows = whole.shape().length == 0 ? 1 : whole.shape()[0];
        long[] counts = splits.length == 0 ? new long[ranks] : splits.clone();
        if (splits.length == 0) Arrays.fill(counts, rows / ranks);
        long left = rows;
        for (long count : counts) left = count < 0 || left < 0 ? -1 : left - count;
        if (counts.length != ranks || left != 0) {
            throw new IllegalArgumentException("the " + rows + " rows of shape " + Arrays.toString(whole.shape())
                    + " cannot be split among " + ranks + " ranks "
                    + (splits.length == 0 ? "evenly" : "as " + Arrays.toString(splits)));
        }
        long rowSize = 1;
        for (int d = 1; d < whole.shape().length; d++) rowSize *= whole.shape()[d];
        for (int rank = 0; rank < ranks; rank++) counts[rank] *= rowSize;
        return new Operand(List.of(whole), counts, rowSize);
    }

    /** So many empty parts, in no tensor. This is the operand of a rank that is not the root. */
    public static Operand none(int parts) {
        return new Operand(List.of(), new long[parts], 0);
    }

    /** A part for each of {@code ranks}, of which only the root's has elements. */
    static Operand onlyFor(int root, int ranks, View tensor) {
        long[] counts = new long[ranks];
        counts[root] = tensor.numel();
        return new Operand(List.of(tensor), counts, 0);
    }

    /** The first tensor, which is mostly the only one. */
    public View first() {
        return tensors.get(0);
    }

    /** The bytes of each part on the host, given dense tensors that stand for this operand's. */
    public List<MemorySegment> hostParts(List<View> dense) {
        List<MemorySegment> parts = new ArrayList<>(counts.length);
        if (dense.size() == counts.length) {
            for (View view : dense) parts.add(view.sharedSegment());
            return parts;
        }
        MemorySegment all =
                dense.isEmpty() ? MemorySegment.NULL : dense.getFirst().sharedSegment();
        int elementSize = dense.isEmpty() ? 0 : dense.getFirst().dtype().byteSize();
        long offset = 0;
        for (long count : counts) {
            parts.add(all.asSlice(offset, count * elementSize));
            offset += count * elementSize;
        }
        return parts;
    }

    boolean isDense() {
        for (int i = 0; i < tensors.size(); i++) {
            if (!tensors.get(i).isDense()) return false;
        }
        return true;
    }

    boolean mayOverlap(Operand other) {
        if (tensors.isEmpty() || other.tensors.isEmpty()) return false;
        if (tensors.size() == 1 && other.tensors.size() == 1) return first().mayOverlap(other.first());
        return tensors.stream().anyMatch(Overlap.mayOverlapAny(other.tensors));
    }

    private static long sum(long[] counts) {
        long total = 0;
        for (long count : counts) total += count;
        return total;
    }
}
