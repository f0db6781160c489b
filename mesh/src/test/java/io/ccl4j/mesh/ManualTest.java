package io.ccl4j.mesh;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.partitioningBy;
import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.LocalRanks;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class ManualTest {
    @Test
    void theSnippetsCompileAndTheirAssertionsHold(@TempDir Path folder) throws Exception {
        List<String> snippets = Pattern.compile("```java\n(.*?)```", Pattern.DOTALL)
                .matcher(Files.readString(Path.of("../docs/mesh.md")))
                .results()
                .map(match -> match.group(1))
                .toList();
        assertThat(snippets).isNotEmpty();
        Map<Boolean, String> lines = String.join("} {\n", snippets)
                .lines()
                .collect(partitioningBy(line -> line.startsWith("import "), joining("\n")));
        Path source =
                Files.writeString(folder.resolve("Manual.java"), """
                import io.ccl4j.*;
                import io.ccl4j.mesh.*;
                import java.util.*;
                %s
                public class Manual implements LocalRanks.Body {
                    public void run(ProcessGroup world) {{
                        %s
                    }}
                }
                """.formatted(lines.get(true), lines.get(false)));
        assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, "-proc:none", source.toString()))
                .isZero();
        try (var loader = new URLClassLoader(new URL[] {folder.toUri().toURL()}, ManualTest.class.getClassLoader())) {
            loader.setDefaultAssertionStatus(true);
            Ranks.run(4, (LocalRanks.Body)
                    loader.loadClass("Manual").getConstructor().newInstance());
        }
    }
}
