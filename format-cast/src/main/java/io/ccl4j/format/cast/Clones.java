package io.ccl4j.format.cast;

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
public final class Clones {
    private Clones() {}

    /**
     * Returns an instance of a new clone, or nothing if the template's class file cannot be read from its class loader.
     *
     * @param lookup a lookup in the template's package
     * @param type the interface that the template implements
     */
    public static <T> Optional<T> of(
            MethodHandles.Lookup lookup, Class<T> type, Class<? extends T> template, Record constants) {
        try (InputStream classFile = template.getResourceAsStream(template.getSimpleName() + ".class")) {
            if (classFile == null) return Optional.empty();
            MethodHandles.Lookup clone =
                    lookup.defineHiddenClassWithClassData(classFile.readAllBytes(), constants, true);
            return Optional.of(type.cast(clone.findConstructor(clone.lookupClass(), MethodType.methodType(void.class))
                    .invoke()));
        } catch (IOException e) {
            return Optional.empty();
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new IllegalStateException("cannot clone " + template, e);
        }
    }

    /** Returns the constants that a clone was defined with, or nothing for the template itself. */
    public static <R extends Record> Optional<R> constants(MethodHandles.Lookup kernel, Class<R> type) {
        try {
            return Optional.ofNullable(MethodHandles.classData(kernel, ConstantDescs.DEFAULT_NAME, type));
        } catch (IllegalAccessException e) {
            throw new IllegalArgumentException("a kernel must pass its own lookup", e);
        }
    }

    /**
     * Returns whether a class can read the Vector API's module. If it cannot, it must never load a kernel that uses
     * that API.
     */
    public static boolean seesVectors(Class<?> user) {
        return ModuleLayer.boot()
                .findModule("jdk.incubator.vector")
                .filter(user.getModule()::canRead)
                .isPresent();
    }
}
