package io.ccl4j.kernels;

import java.io.IOException;
import java.io.InputStream;
import java.lang.constant.ConstantDescs;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Optional;

/**
 * Specializes a kernel by defining a copy of its class, which the JIT compiler profiles and compiles separately.
 *
 * <p>The copy, or clone, is a hidden class whose class data is a record of constants. The kernel keeps that record in a
 * static final field. The JIT compiler treats the fields of such a record as constants, and so removes every branch on
 * them.
 */
final class Clones {
    private Clones() {}

    /**
     * Returns an instance of a new clone. If the class file cannot be read from its class loader, returns the generic kernel itself, which is slower.
     *
     * @param lookup a lookup in the kernel's package
     * @param type the interface that the kernel implements
     */
    static <T> T of(MethodHandles.Lookup lookup, Class<T> type, T generic, Record constants) {
        Class<?> template = generic.getClass();
        try (InputStream classFile =
                template.getResourceAsStream(template.getSimpleName().concat(".class"))) {
            if (classFile == null) return generic;
            MethodHandles.Lookup clone =
                    lookup.defineHiddenClassWithClassData(classFile.readAllBytes(), constants, true);
            return type.cast(clone.findConstructor(clone.lookupClass(), MethodType.methodType(void.class))
                    .invoke());
        } catch (IOException e) {
            return generic;
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new IllegalStateException("cannot clone " + template, e);
        }
    }

    /** Returns the constants that a clone was defined with, or nothing for the generic kernel. */
    static <R extends Record> Optional<R> constants(MethodHandles.Lookup kernel, Class<R> type) {
        try {
            return Optional.ofNullable(MethodHandles.classData(kernel, ConstantDescs.DEFAULT_NAME, type));
        } catch (IllegalAccessException e) {
            throw new IllegalArgumentException("a kernel must pass its own lookup", e);
        }
    }
}
