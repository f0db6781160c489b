package io.ccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BenchCommandTest {
    @Tag("slow")
    @Test
    void theEmulatorChecksEveryOperationAndDisownsItsTimings(@TempDir Path folder) throws Exception {
        String command = "bench -n 2 --backend hccl --emulate -J-XX:TieredStopAtLevel=1 -b 1K -e 4K --json out.json";
        List<String> lines = new Shell(folder).ccl4j(command.split(" ")).lines();

        assertThat(lines).contains("# all-reduce (4 of 11)", "# Out of bounds values : 0 OK");
        assertThat(lines.getLast()).contains("timings mean nothing");
        assertThat(lines.stream().filter(line -> !line.startsWith("#")))
                .hasSize(21)
                .anyMatch(line -> line.matches(" +4096 +1024 +float32 +sum +-1( +[0-9.]+){3} +0"));
        JsonObject json = JsonParser.parseString(Files.readString(folder.resolve("out.json")))
                .getAsJsonObject();
        assertThat(json.get("emulated").getAsBoolean()).isTrue();
        assertThat(json.getAsJsonArray("results")).hasSize(21);
    }

    @Test
    void anOptionAfterTheOperationIsStillAnOption(@TempDir Path folder) throws Exception {
        Shell.Result result = new Shell(folder).ccl4j("bench", "-n", "2", "all_reduce", "-e", "lots");

        assertThat(result.status()).isEqualTo(2);
        assertThat(result.err()).contains("--max-bytes must be a size");
    }
}
