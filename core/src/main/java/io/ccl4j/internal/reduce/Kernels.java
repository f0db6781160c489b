package io.ccl4j.internal.reduce;

import io.ccl4j.DType;
import io.ccl4j.ReduceOp.Kind;
import io.ccl4j.format.cast.Clones;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/** The kernels of one {@link Recipe}: the vector one for the bulk, and its scalar twin for the rest. */
final class Kernels {
    static final boolean VECTORS = Clones.seesVectors(Kernels.class);

    /** Below this size, setting up vectors costs more than they save. */
    private static final int MIN_VECTOR_BYTES = 64;

    private static final int KINDS = Kind.values().length;
    private static final AtomicReferenceArray<@Nullable Kernels> ALL =
            new AtomicReferenceArray<>(DType.values().length * KINDS * 2);

    private final Recipe recipe;
    private final Kernel scalar;

    /** Made on first use, since the Vector API is slow to load. A race only makes a spare clone. */
    private volatile @Nullable Kernel vector;

    private Kernels(Recipe recipe) {
        this.recipe = recipe;
        this.scalar = cloneOf(ScalarKernel.class).orElseGet(ScalarKernel::new);
    }

    @SuppressWarnings("EnumOrdinal") // a map would cost as much as a small fold
    static Kernels of(DType type, Kind kind, boolean pair) {
        int index = (type.ordinal() * KINDS + kind.ordinal()) * 2 + (pair ? 1 : 0);
        Kernels kernels = ALL.get(index);
        if (kernels == null) {
            kernels = new Kernels(new Recipe(type, kind, pair));
            ALL.set(index, kernels);
        }
        return kernels;
    }

    /** Folds the first {@code bytes} of native segments. */
    void fold(boolean vectors, long factor, MemorySegment out, MemorySegment[] inputs, long bytes) {
        long done = vectors && bytes >= MIN_VECTOR_BYTES ? vector().fold(recipe, factor, out, inputs, 0, bytes) : 0;
        if (done < bytes) scalar.fold(recipe, factor, out, inputs, done, bytes);
    }

    private Kernel vector() {
        Kernel kernel = vector;
        if (kernel == null) {
            kernel = Lanes.suit(recipe) ? cloneOf(VectorKernel.class).orElse(scalar) : scalar;
            vector = kernel;
        }
        return kernel;
    }

    private Optional<Kernel> cloneOf(Class<? extends Kernel> template) {
        return Clones.of(MethodHandles.lookup(), Kernel.class, template, recipe);
    }
}
