package io.ccl4j.internal.call;

import io.ccl4j.internal.protocol.Collective.Kind;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** The shapes of a collective's parts in words, which the ranks compare under {@code CCL4J_CHECKS=shapes}. */
record PartShapes(CollectiveCall call, int rank) {
    /** The shapes that every rank knows, in a collective without splits. */
    String common() {
        Operand operand = call.commonOperand();
        boolean hasOwnPart = call.kind() == Kind.ALL_GATHER || call.kind() == Kind.REDUCE_SCATTER;
        List<String> shapes = IntStream.range(0, operand.counts().length)
                .mapToObj(part -> hasOwnPart && part == rank ? ofOwnTensor() : of(operand, part))
                .toList();
        return shapes.stream().distinct().count() == 1 ? shapes.getFirst() : String.join(", ", shapes);
    }

    /** What goes to each rank or comes from it, in a collective with splits. An empty part has no shape. */
    List<String> perRank(Operand operand) {
        return IntStream.range(0, operand.counts().length)
                .mapToObj(part -> part == rank || operand.counts()[part] == 0 ? "" : of(operand, part))
                .toList();
    }

    private String of(Operand operand, int part) {
        if (operand.tensors().size() == operand.counts().length)
            return Arrays.toString(operand.tensors().get(part).shape());
        if (call.kind() != Kind.ALL_TO_ALL) return ofOwnTensor();
        long[] shape = operand.first().shape().clone();
        if (shape.length > 0) shape[0] = operand.counts()[part] / operand.rowSize();
        return Arrays.toString(shape);
    }

    /** One tensor that holds a part for each rank is made of parts like this rank's own. */
    private String ofOwnTensor() {
        boolean gathers = call.kind() == Kind.ALL_GATHER || call.kind() == Kind.GATHER;
        return Arrays.toString((gathers ? call.in() : call.out()).first().shape());
    }
}
