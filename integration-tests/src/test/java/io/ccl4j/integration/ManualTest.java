package io.ccl4j.integration;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The manual's Java compiles, and its links lead somewhere. */
class ManualTest {
    private static final Path ROOT = Path.of("..").toAbsolutePath().normalize();
    private static final Pattern JAVA = Pattern.compile("(?ms)^ *```java\n(.*?)^ *```");
    private static final Pattern LINK = Pattern.compile("]\\((?!https?:)([^)#]*)(?:#([^)]+))?\\)");
    private static final Pattern DECLARATION =
            Pattern.compile("(?m)^(@\\w+|(\\w+ )*(class|record) |[\\w<>. ]+ \\w+\\(.*\\{$)");
    private static final String IMPORTS =
            "import module java.base; import io.ccl4j.*; import io.ccl4j.format.*; import io.ccl4j.spi.*;"
                    + " import io.ccl4j.mesh.*; import io.ccl4j.spi.Buffer; import io.ccl4j.format.Format;";

    private static List<Path> pages() throws IOException {
        try (Stream<Path> docs = Files.list(ROOT.resolve("docs"))) {
            return Stream.concat(docs, Stream.of(ROOT.resolve("README.md"), ROOT.resolve("examples/README.md")))
                    .filter(page -> page.toString().endsWith(".md"))
                    .toList();
        }
    }

    /** A snippet is declarations, or statements that may use {@code world}. Either may start with imports. */
    private static String asClass(String name, String snippet) {
        String imports =
                snippet.lines().filter(line -> line.startsWith("import ")).collect(Collectors.joining());
        String code = snippet.replaceAll("(?m)^import .*", "");
        String members = DECLARATION.matcher(code).find()
                ? code
                : "void run(ProcessGroup world) throws Exception {" + code + "}";
        return IMPORTS + imports + "class " + name + " {" + members + "}";
    }

    @Test
    void snippetsCompile(@TempDir Path folder) throws IOException {
        List<String> arguments = new ArrayList<>(
                List.of("-proc:none", "-d", folder.toString(), "-cp", System.getProperty("java.class.path")));
        int snippets = 0;
        for (Path page : pages()) {
            // The mesh module compiles and runs its own.
            if (page.endsWith("mesh.md")) continue;
            for (Matcher block = JAVA.matcher(Files.readString(page)); block.find(); snippets++) {
                String name = page.getFileName().toString().replaceAll("\\W", "_") + snippets;
                arguments.add(Files.writeString(folder.resolve(name + ".java"), asClass(name, block.group(1)))
                        .toString());
            }
        }
        var errors = new ByteArrayOutputStream();
        int status = ToolProvider.getSystemJavaCompiler().run(null, errors, errors, arguments.toArray(String[]::new));
        assertThat(snippets).isGreaterThan(10);
        assertThat(status).as(errors.toString(UTF_8)).isZero();
    }

    @Test
    void linksLeadToFilesAndHeadings() throws IOException {
        for (Path page : pages()) {
            for (Matcher link = LINK.matcher(Files.readString(page)); link.find(); ) {
                Path target = link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1));
                assertThat(target).as("a link in %s", page).exists();
                if (link.group(2) != null)
                    assertThat(anchors(target))
                            .as("%s in %s", link.group(), page)
                            .contains(link.group(2));
            }
        }
    }

    private static List<String> anchors(Path page) throws IOException {
        return Files.readAllLines(page).stream()
                .filter(line -> line.startsWith("#"))
                .map(line -> line.toLowerCase(Locale.ROOT)
                        .replaceAll("^#+ |[^\\w -]", "")
                        .replace(' ', '-'))
                .toList();
    }
}
