package io.ccl4j.cli;

import java.io.IOException;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.Manifest;
import java.util.zip.ZipException;
import org.jspecify.annotations.Nullable;

/**
 * What each rank runs.
 *
 * @param jvmOptions what the JVM needs for this class path, beside the user's options
 * @param compiled the temporary folder of a source program's classes, which {@link #close} deletes
 */
record Program(
        String mainClass,
        ClassPath classPath,
        List<String> jvmOptions,
        @Nullable TemporaryFolder compiled) implements AutoCloseable {
    Program(String mainClass, ClassPath classPath) {
        this(mainClass, classPath, List.of(), null);
    }

    /** Checks, and if need be compiles, a program, so that a mistake is reported once and not by every rank. */
    static Program prepare(String name, ClassPath libraries, List<String> jvmOptions) throws IOException {
        ClassPath dependencies = libraries.plus(ClassPath.ofThisJvm());
        if (name.endsWith(".java")) return fromSource(file(name), dependencies, jvmOptions);
        if (name.endsWith(".jar"))
            return ofClass(mainClassOf(file(name)), jarOf(name).plus(dependencies));

        ClassPath path = libraries.entries().isEmpty() ? ClassPath.parse(".") : libraries;
        try (URLClassLoader loader = path.open()) {
            if (loader.getResource(name.replace('.', '/') + ".class") == null) {
                throw new UsageException(
                        "'%s' is not a .java file, a .jar file or a class in %s".formatted(name, path));
            }
        }
        return ofClass(name, path.plus(ClassPath.ofThisJvm()));
    }

    private static Program ofClass(String name, ClassPath path) throws IOException {
        return new Program(name, path, VectorApi.optionsFor(path), null);
    }

    /** The program as a class path, if it is a JAR. */
    static ClassPath jarOf(String name) {
        return name.endsWith(".jar") ? ClassPath.of(file(name).toAbsolutePath()) : ClassPath.of();
    }

    private static Path file(String name) {
        Path file = Path.of(name);
        if (!Files.isRegularFile(file)) throw new UsageException("no such file: " + file.toAbsolutePath());
        return file;
    }

    private static String mainClassOf(Path file) throws IOException {
        try (JarFile jar = new JarFile(file.toFile())) {
            Manifest manifest = jar.getManifest();
            String name = manifest == null ? null : manifest.getMainAttributes().getValue(Attributes.Name.MAIN_CLASS);
            if (name == null) {
                throw new UsageException("%s has no Main-Class; name the class: -cp %s CLASS".formatted(file, file));
            }
            return name.strip();
        } catch (ZipException e) {
            throw new UsageException(file + " is not a JAR: " + e.getMessage(), e);
        }
    }

    private static Program fromSource(Path file, ClassPath dependencies, List<String> jvmOptions) throws IOException {
        if (ModuleLayer.boot().findModule("jdk.compiler").isEmpty()) {
            throw new UsageException("this Java runtime has no compiler; use a JDK, or run a JAR or a class");
        }
        SourceProgram source = new SourceProgram(file, jvmOptions);
        ClassPath inputs = dependencies.plus(ClassPath.of(source.root()));
        List<String> modules = VectorApi.optionsFor(inputs);
        var classes = new TemporaryFolder("ccl4j-run-");
        try {
            source.compile(dependencies, modules, classes.path());
        } catch (IOException | RuntimeException e) {
            classes.close();
            throw e;
        }
        // As under `java Program.java`, files beside the sources are resources.
        ClassPath path = ClassPath.of(classes.path()).plus(inputs);
        return new Program(source.mainClass(), path, modules, classes);
    }

    @Override
    public void close() throws IOException {
        if (compiled != null) compiled.close();
    }
}
