package io.ccl4j.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardLocation;
import javax.tools.ToolProvider;
import org.jspecify.annotations.Nullable;

/** A source file and the sources beside it, treated by the rules of {@code java Program.java} but compiled once. */
final class SourceProgram {
    private final Path file;
    private final JavaFileObject source;
    private final List<String> options = new ArrayList<>(List.of("-g", "-proc:none", "-Xprefer:source"));
    private final DiagnosticCollector<JavaFileObject> diagnostics = new DiagnosticCollector<>();
    private final String packageName;
    private final String className;

    /** Parses the file. */
    SourceProgram(Path file, List<String> jvmOptions) throws IOException {
        this.file = file;
        String text = new String(Files.readAllBytes(file), UTF_8);
        source = new SimpleJavaFileObject(file.toUri(), JavaFileObject.Kind.SOURCE) {
            @Override
            public CharSequence getCharContent(boolean ignoreEncodingErrors) {
                return text;
            }

            // A public class need not be named after this file.
            @Override
            public boolean isNameCompatible(String simpleName, Kind kind) {
                return kind == Kind.SOURCE && !simpleName.endsWith("-info");
            }
        };
        jvmOptions.stream()
                .filter(option -> option.startsWith("--add-modules=") || option.startsWith("--add-exports="))
                .forEach(options::add);
        if (jvmOptions.contains("--enable-preview")) {
            options.addAll(List.of(
                    "--enable-preview",
                    "--source",
                    String.valueOf(Runtime.version().feature())));
        }

        CompilationUnitTree unit = task(null, options).parse().iterator().next();
        failOnErrors();
        packageName = unit.getPackageName() == null ? "" : unit.getPackageName().toString();
        className = classToLaunch(unit);
    }

    String mainClass() {
        return packageName.isEmpty() ? className : packageName + "." + className;
    }

    /** The source root. It is the file's own folder if the folders do not match the file's package. */
    Path root() {
        Path folder = file.toAbsolutePath().resolve("..").normalize();
        Path packagePath = Path.of(packageName.replace('.', '/'));
        if (packageName.isEmpty() || !folder.endsWith(packagePath)) return folder;
        return folder.resolve("../".repeat(packagePath.getNameCount())).normalize();
    }

    void compile(ClassPath dependencies, List<String> moreOptions, Path classes) throws IOException {
        List<String> all = new ArrayList<>(options);
        all.addAll(moreOptions);
        all.addAll(List.of("-cp", dependencies.toString(), "-sourcepath", root().toString(), "-d", classes.toString()));
        try (var files = new WithoutModule(
                ToolProvider.getSystemJavaCompiler().getStandardFileManager(diagnostics, null, UTF_8))) {
            task(files, all).call();
        }
        failOnErrors();
    }

    /**
     * Hides a {@code module-info.java} in the source root, which would make the program a module although ranks run on
     * the class path.
     */
    private static final class WithoutModule extends ForwardingJavaFileManager<JavaFileManager> {
        WithoutModule(JavaFileManager files) {
            super(files);
        }

        @Override
        public @Nullable JavaFileObject getJavaFileForInput(Location location, String name, JavaFileObject.Kind kind)
                throws IOException {
            if (location == StandardLocation.SOURCE_PATH && name.equals("module-info")) return null;
            return super.getJavaFileForInput(location, name, kind);
        }
    }

    private JavacTask task(@Nullable JavaFileManager files, List<String> options) {
        try {
            return (JavacTask) ToolProvider.getSystemJavaCompiler()
                    .getTask(null, files, diagnostics, options, null, List.of(source));
        } catch (IllegalArgumentException e) {
            throw new UsageException("the compiler refuses a JVM option: " + e.getMessage(), e);
        }
    }

    private void failOnErrors() {
        String errors = diagnostics.getDiagnostics().stream()
                .filter(diagnostic -> diagnostic.getKind() == Diagnostic.Kind.ERROR)
                .map(Object::toString)
                .collect(joining("\n"));
        if (!errors.isEmpty()) throw new UsageException(file + " does not compile\n" + errors);
    }

    /**
     * Chooses the first class if it declares a main method, else the class named after the file, else the first class
     * if it may inherit a main method.
     */
    private String classToLaunch(CompilationUnitTree unit) {
        List<ClassTree> classes = unit.getTypeDecls().stream()
                .filter(ClassTree.class::isInstance)
                .map(ClassTree.class::cast)
                .toList();
        return Stream.of(
                        classes.stream().limit(1).filter(SourceProgram::declaresMain),
                        classes.stream().filter(type -> file.endsWith(type.getSimpleName() + ".java")),
                        classes.stream().limit(1))
                .flatMap(candidates -> candidates)
                .filter(type -> declaresMain(type) || mayInheritMain(type))
                .map(type -> type.getSimpleName().toString())
                .findFirst()
                .orElseThrow(() -> new UsageException(
                        file + " has no main method in its first class or in a class named after the file"));
    }

    private static boolean declaresMain(ClassTree type) {
        return type.getMembers().stream()
                .anyMatch(member ->
                        member instanceof MethodTree method && method.getName().contentEquals("main"));
    }

    private static boolean mayInheritMain(ClassTree type) {
        return type.getExtendsClause() != null || !type.getImplementsClause().isEmpty();
    }
}
