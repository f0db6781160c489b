package io.ccl4j.mesh.internal;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp;
import io.ccl4j.mesh.Placement;
import io.ccl4j.mesh.Placement.Partial;
import io.ccl4j.mesh.Placement.Shard;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** Checks a tensor's list of placements, which has one for each dimension of its mesh. */
public final class Placements {
    private Placements() {}

    public static List<Placement> replicated(int meshDims) {
        return Collections.nCopies(meshDims, Placement.replicate());
    }

    /** Validates the placements, and returns an unmodifiable copy in which no shard has a negative dimension. */
    public static List<Placement> normalize(List<Placement> placements, int[] meshShape, long[] shape) {
        if (placements.size() != meshShape.length) {
            throw new IllegalArgumentException("mesh shape " + Arrays.toString(meshShape)
                    + " needs one placement for each of its dimensions, but got " + placements);
        }
        return List.copyOf(placements).stream()
                .map(each -> each instanceof Shard(int dim) ? Placement.shard(dimension(shape, dim)) : each)
                .toList();
    }

    /** Validates a dimension of a tensor, and converts a negative one to its index from the start. */
    public static int dimension(long[] shape, int dim) {
        if (dim < -shape.length || dim >= shape.length) {
            throw new IllegalArgumentException("shape " + Arrays.toString(shape) + " has no dimension " + dim);
        }
        return Math.floorMod(dim, shape.length);
    }

    /** Whether the placement is a partial sum or average, which commutes with linear operators. */
    public static boolean isLinear(Placement placement) {
        return placement instanceof Partial(ReduceOp op) && (op.equals(ReduceOp.SUM) || op.equals(ReduceOp.AVG));
    }

    /** Refuses reductions that the type lacks, and those whose result would depend on which one runs first. */
    public static void checkReductions(List<Placement> placements, DType type) {
        List<Placement> partials =
                placements.stream().filter(Partial.class::isInstance).distinct().toList();
        for (Placement each : partials) {
            if (each instanceof Partial(ReduceOp op) && !isDefined(op, type)) {
                throw new IllegalArgumentException("a tensor of " + type + " cannot be " + each);
            }
        }
        if (partials.size() > 1 && !partials.stream().allMatch(Placements::isLinear)) {
            throw new IllegalArgumentException(
                    placements + " mixes reductions whose result depends on their order; only SUM and AVG go together");
        }
    }

    private static boolean isDefined(ReduceOp op, DType type) {
        return switch (op.kind()) {
            case SUM, PREMUL_SUM -> true;
            // An integer average truncates, so it commutes with nothing.
            case AVG -> type.isFloatingPoint() || type.isComplex();
            case PRODUCT, MIN, MAX -> !type.isComplex();
            case BAND, BOR, BXOR -> type.isInteger() || type == DType.BOOL;
        };
    }
}
