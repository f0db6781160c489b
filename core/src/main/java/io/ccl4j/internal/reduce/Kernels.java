package io.ccl4j.internal.reduce;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp.Kind;
import io.ccl4j.format.cast.Clones;
import java.lang.invoke.MethodHandles;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/** The kernels of one {@link KernelSpec}: the vector one for the bulk, and its scalar twin for the rest. */
final class Kernels {
    static final boolean VECTORS = Clones.seesVectors(Kernels.class);

    /** Below this size, setting up vectors costs more than they save. */
    static final int MIN_VECTOR_BYTES = 64;

    private static final int KINDS = Kind.values().length;
    private static final int PASSES = Pass.values().length;
    private static final AtomicReferenceArray<@Nullable Kernels> ALL =
            new AtomicReferenceArray<>(DType.values().length * KINDS * PASSES);

    private final KernelSpec spec;
    private final Kernel scalar;

    /** Made on first use, since the Vector API is slow to load. A race only makes a spare clone. */
    private volatile @Nullable Kernel vector;

    private Kernels(KernelSpec spec) {
        this.spec = spec;
        this.scalar = cloneOf(ScalarKernel.class).orElseGet(ScalarKernel::new);
    }

    @SuppressWarnings("EnumOrdinal") // a map would cost as much as a small fold
    static Kernels of(DType type, Kind kind, Pass pass) {
        int index = (type.ordinal() * KINDS + kind.ordinal()) * PASSES + pass.ordinal();
        Kernels kernels = ALL.get(index);
        if (kernels == null) {
            kernels = new Kernels(new KernelSpec(type, kind, pass));
            ALL.set(index, kernels);
        }
        return kernels;
    }

    /** Returns the kernel to start on this many elements. */
    Kernel bulk(boolean vectors, int elements) {
        return vectors && elements * spec.width() >= MIN_VECTOR_BYTES ? vector() : scalar;
    }

    Kernel scalar() {
        return scalar;
    }

    KernelSpec spec() {
        return spec;
    }

    private Kernel vector() {
        Kernel kernel = vector;
        if (kernel == null) {
            kernel = Lanes.suit(spec) ? cloneOf(VectorKernel.class).orElse(scalar) : scalar;
            vector = kernel;
        }
        return kernel;
    }

    private Optional<Kernel> cloneOf(Class<? extends Kernel> template) {
        return Clones.of(MethodHandles.lookup(), Kernel.class, template, spec);
    }
}
