package io.ccl4j.integration;

import static io.ccl4j.integration.Terminal.JAR;
import static io.ccl4j.integration.Terminal.JAVA;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The vendor's samples are C++, and are linked with {@code -z now}, so one missing symbol keeps them from starting. */
@Tag("slow")
class InstalledHeadersTest {
    private static final Pattern DECLARATION = Pattern.compile("(?m)^\\w[\\w *]*[ *]((?:acl|Hccl)\\w+)\\(");

    @Test
    void aCppProgramLinksEveryFunctionThatTheHeadersDeclare(@TempDir Path folder) throws IOException {
        Terminal terminal = new Terminal(folder);
        Tools.require(terminal.run("sh", "-c", "command -v g++").status() == 0, "g++: apt-get install g++");
        terminal.run(JAVA, "-jar", JAR, "emulator", "install", "cann").succeeded();

        Path include = folder.resolve("cann/include");
        List<Path> headers;
        try (Stream<Path> tree = Files.walk(include)) {
            headers = tree.filter(Files::isRegularFile).toList();
        }
        Set<String> functions = new TreeSet<>();
        for (Path header : headers) {
            DECLARATION.matcher(Files.readString(header)).results().forEach(match -> functions.add(match.group(1)));
        }
        assertThat(functions).contains("aclrtCreateEvent", "HcclGetErrorString", "aclprofCreateConfig", "aclnnCast");

        String includes = headers.stream()
                .map(include::relativize)
                .filter(header -> !header.startsWith("ccl4j"))
                .map("#include <%s>\n"::formatted)
                .collect(joining());
        String addresses = functions.stream().map("(void *)%s"::formatted).collect(joining(", "));
        Files.writeString(
                folder.resolve("main.cc"),
                includes + "void *all[] = {" + addresses + "};\nint main() { return !all[0]; }\n");
        terminal.run("sh", "-c", """
                . cann/set_env.sh
                g++ -std=c++11 -Wall -Wextra -Werror main.cc -Wl,-z,now \\
                    -lhccl -lhcomm -lascendcl -lnnopbase -lopapi -lmsprofiler && ./a.out
                """).succeeded();
    }
}
