package io.ccl4j.format.cast;

import java.io.IOException;
import java.io.InputStream;
import java.lang.constant.ConstantDescs;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Optional;

/**
 * Copies a kernel's class, so that the JIT compiler treats each use of it as code of its own.
 *
 * <p>A clone is a hidden class that carries a record. The compiler trusts a record's fields, so once the kernel has put
 * it in a static final field, they are constants and every branch on them is gone.
 */
public final class Clones {
    private Clones() {}

    /**
     * Returns an instance of a new clone, or nothing if the template's class loader will not show its bytes.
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

    /** Returns the record that a clone carries. The template itself has none. */
    public static <R extends Record> Optional<R> constants(MethodHandles.Lookup kernel, Class<R> type) {
        try {
            return Optional.ofNullable(MethodHandles.classData(kernel, ConstantDescs.DEFAULT_NAME, type));
        } catch (IllegalAccessException e) {
            throw new IllegalArgumentException("a kernel must pass its own lookup", e);
        }
    }

    /** Returns whether a class can see the Vector API. If not, it must never load a kernel that names it. */
    public static boolean seesVectors(Class<?> user) {
        return ModuleLayer.boot()
                .findModule("jdk.incubator.vector")
                .filter(user.getModule()::canRead)
                .isPresent();
    }
}
