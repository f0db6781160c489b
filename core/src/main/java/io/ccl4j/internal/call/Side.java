package io.ccl4j.internal.call;

import io.ccl4j.internal.tensor.View;
import java.util.List;

/**
 * The input or the output of a collective: parts that follow one another, in one tensor or in a tensor each.
 *
 * @param counts the elements of each part
 */
@SuppressWarnings("ArrayRecordComponent") // never written, and never compared
public record Side(List<View> tensors, long[] counts) {
    static Side of(View tensor) {
        return new Side(List.of(tensor), new long[] {tensor.numel()});
    }

    static Side of(List<View> tensors) {
        return new Side(tensors, tensors.stream().mapToLong(View::numel).toArray());
    }

    /** No tensor, and so that many empty parts. */
    static Side none(int parts) {
        return new Side(List.of(), new long[parts]);
    }

    /** A part for each rank, of which only one has elements. */
    static Side only(int part, int parts, View tensor) {
        long[] counts = new long[parts];
        counts[part] = tensor.numel();
        return new Side(List.of(tensor), counts);
    }

    public long total() {
        long total = 0;
        for (long count : counts) total += count;
        return total;
    }

    boolean isDense() {
        for (int i = 0; i < tensors.size(); i++) {
            if (!tensors.get(i).isDense()) return false;
        }
        return true;
    }

    boolean mayOverlap(Side other) {
        for (View mine : tensors) {
            for (View theirs : other.tensors) {
                if (mine.mayOverlap(theirs)) return true;
            }
        }
        return false;
    }
}
