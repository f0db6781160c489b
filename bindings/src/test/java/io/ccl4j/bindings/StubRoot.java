package io.ccl4j.bindings;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** A root of libraries whose functions abort, for installations that are odd or broken. */
record StubRoot(Path root) {
    static final Predicate<String> HCCL = name -> name.startsWith("Hccl");
    static final Predicate<String> OPERATORS = name -> name.startsWith("aclnn");
    static final Predicate<String> TENSORS = name -> name.endsWith("Tensor") || name.endsWith("Scalar");
    static final Predicate<String> RUNTIME = HCCL.or(OPERATORS).or(TENSORS).negate();

    /** C definitions of the chosen functions. */
    static String stubs(Predicate<String> chosen) {
        return stubs(Abi.ASCEND, chosen);
    }

    static String stubs(Abi vendor, Predicate<String> chosen) {
        return vendor.functions().keySet().stream()
                .filter(chosen)
                .map(name -> "void " + name + "(void) { __builtin_abort(); }\n")
                .collect(joining());
    }

    /** The least that loads: the runtime and HCCL. */
    static StubRoot minimal(Path root) throws Exception {
        return new StubRoot(root).with("libascendcl.so", stubs(RUNTIME)).with("libhccl.so", stubs(HCCL));
    }

    Path file(String library) {
        return root.resolve("lib64").resolve(library);
    }

    /** Compiles a library. It has no run path, so it finds the libraries that it needs by LD_LIBRARY_PATH alone. */
    StubRoot with(String library, String source, String... needs) throws IOException, InterruptedException {
        Files.createDirectories(file(library).getParent());
        List<String> command = new ArrayList<>(List.of("cc", "-shared", "-fPIC", "-Wl,--no-as-needed"));
        command.addAll(List.of("-Wl,-soname," + library, "-o", file(library).toString()));
        for (String need : needs) command.add(file(need).toString());
        command.addAll(List.of("-x", "c", "-"));
        Process cc = new ProcessBuilder(command).redirectErrorStream(true).start();
        try (OutputStream in = cc.getOutputStream()) {
            in.write(source.getBytes(UTF_8));
        }
        String output = new String(cc.getInputStream().readAllBytes(), UTF_8);
        assertThat(cc.waitFor()).as(output).isZero();
        return this;
    }
}
