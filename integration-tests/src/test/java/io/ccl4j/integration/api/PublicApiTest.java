package io.ccl4j.integration.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.spi.ToolProvider;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Fails the build when the public API shrinks, and shows on a small module that it would. */
class PublicApiTest {
    private static final String RELEASED = """
            public void removed() {}
            public void hidden() {}
            public int result() { return 0; }
            public void element(java.util.List<String> list) {}
            public void spread(int... values) {}
            public void checked() {}
            public static void shared() {}
            protected void hook() {}
            public final void loosened() {}
            public <T> void movedUp(T value) {}
            public enum Kind { KEPT, DROPPED }
            public interface Plugin { void gainsABody(); }
            public interface Open {}
            public static class Resource implements java.io.Serializable {}
            void internal() {}
            """;

    private static final String BROKEN = """
            void hidden() {}
            public long result() { return 0; }
            public void element(java.util.List<Integer> list) {}
            public void spread(int[] values) {}
            public void checked() throws Exception {}
            public void shared() {}
            protected final void hook() {}
            public void loosened() {}
            public enum Kind { KEPT, ADDED }
            public interface Plugin { default void gainsABody() {} default void optional() {} void demanded(); }
            public sealed interface Open { record Only() implements Open {} }
            public static class Resource {}
            public void added() {}
            """;

    @TempDir
    static Path folder;

    private static Set<String> record;

    @BeforeAll
    static void release() throws Exception {
        PublicApi first = build("first", "exports p;", RELEASED, "", Set.of());
        first.save();
        record = Set.copyOf(Files.readAllLines(first.file()));
    }

    @Test
    void noRecordedSignatureOfCcl4jIsGone() throws Exception {
        List<PublicApi> modules = PublicApi.ofModulesIn(Path.of(".."));
        assertThat(modules).anyMatch(api -> api.recorded().contains("module io.ccl4j: exports io.ccl4j"));
        assertThat(modules.stream().filter(api -> !api.breaks().isEmpty()).map(PublicApi::complaint))
                .isEmpty();
    }

    @Test
    void eachIncompatibleChangeIsNamedAndNoOther() throws Exception {
        PublicApi api = build("broken", "exports p;", BROKEN, "public <T> void movedUp(T value) {}", record);

        assertThat(api.breaks())
                .containsExactlyInAnyOrder(
                        "gone or changed: p.Api: void removed()",
                        "gone or changed: p.Api: void hidden()",
                        "gone or changed: p.Api: int result()",
                        "gone or changed: p.Api: void element(java.util.List<String>)",
                        "gone or changed: p.Api: void spread(int...)",
                        "gone or changed: p.Api: void checked()",
                        "gone or changed: p.Api: static void shared()",
                        "gone or changed: p.Api: protected void hook()",
                        "gone or changed: p.Api$Kind: static final p.Api$Kind DROPPED",
                        "gone or changed: p.Api$Open: can be extended",
                        "gone or changed: p.Api$Resource: is a java.io.Serializable",
                        "new, and existing implementations lack it: p.Api$Plugin: abstract void demanded()");
        assertThatIllegalStateException().isThrownBy(api::save).withMessageContaining("removed()");
        assertThat(Files.readAllLines(api.file())).hasSameElementsAs(record);
    }

    @Test
    void anExportThatIsWithdrawnTakesEverythingWithIt() throws Exception {
        assertThat(build("closed", "exports p to java.sql;", RELEASED, "", record)
                        .breaks())
                .hasSameSizeAs(record);
    }

    @Test
    void anAdditionPassesAndCanBeRecorded() throws Exception {
        PublicApi api = build("grown", "exports p;", RELEASED + "public void added() {}", "", record);
        assertThat(api.breaks()).isEmpty();
        api.save();
        assertThat(api.file()).content().contains("p.Api: void added()", "p.Api: void removed()");
    }

    private static PublicApi build(String name, String exports, String members, String inherited, Set<String> recorded)
            throws Exception {
        Path module = Files.createDirectory(folder.resolve(name));
        Files.write(module.resolve("public-api.txt"), recorded);
        Path classes = module.resolve("target/classes");
        Path descriptor = Files.writeString(module.resolve("module-info.java"), "module m { " + exports + " }");
        Path source = Files.writeString(
                module.resolve("Api.java"),
                "package p; public class Api extends Base { " + members + " } class Base { " + inherited + " }");
        String[] arguments = {"-proc:none", "-d", classes.toString(), descriptor.toString(), source.toString()};
        assertThat(ToolProvider.findFirst("javac").orElseThrow().run(System.out, System.err, arguments))
                .isZero();
        try (var loader = new URLClassLoader(new URL[] {classes.toUri().toURL()})) {
            return PublicApi.of(module, loader);
        }
    }
}
