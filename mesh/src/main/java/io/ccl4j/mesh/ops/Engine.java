package io.ccl4j.mesh.ops;

import io.ccl4j.DType;
import io.ccl4j.Tensor;

/**
 * The arithmetic on one rank's own tensors, for a compute engine to implement.
 *
 * <p>The tensors of a call have one type and one device, their shapes fit, and none is empty. They are lent for the
 * call, and {@code out} must be complete when it returns. {@code out} is new, contiguous and in {@code Format.ND}.
 * Inputs may be strided views in any format, and must not be written. Broadcasting is NumPy's.
 */
public interface Engine {
    /**
     * Plain Java loops, for tests and small problems. It copies tensors to the host and back, so it serves every
     * device. Floating-point types are computed in float64, and integers wrap. It takes neither bools nor complex
     * numbers.
     */
    static Engine host() {
        return ReferenceEngine.INSTANCE;
    }

    /** Whether the engine can compute in this type. Operators refuse other types before they send anything. */
    boolean supports(DType type);

    /**
     * Multiplies {@code [..., m, k]} by {@code [..., k, n]} into {@code [..., m, n]}, broadcasting the leading
     * dimensions.
     */
    void matmul(Tensor out, Tensor a, Tensor b);

    /** Adds element by element, with broadcasting. */
    void add(Tensor out, Tensor a, Tensor b);

    /** Sums over the dimensions in which {@code out} has size 1. Both have the same number of dimensions. */
    void sum(Tensor out, Tensor in);
}
