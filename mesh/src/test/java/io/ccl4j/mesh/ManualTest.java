package io.ccl4j.mesh;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.LocalRanks;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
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
        assertThat(snippets).hasSizeGreaterThan(1);
        String body = String.join("} {", snippets.subList(1, snippets.size()));
        Path source = Files.writeString(folder.resolve("Manual.java"), """
                %s
                public class Manual implements LocalRanks.Body {
                    public void run(ProcessGroup world) {{
                        %s
                    }}
                }
                """.formatted(snippets.getFirst(), body));
        assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, "-proc:none", source.toString()))
                .isZero();
        try (var loader = new URLClassLoader(new URL[] {folder.toUri().toURL()}, ManualTest.class.getClassLoader())) {
            loader.setDefaultAssertionStatus(true);
            Ranks.run(4, (LocalRanks.Body)
                    loader.loadClass("Manual").getConstructor().newInstance());
        }
    }
}
