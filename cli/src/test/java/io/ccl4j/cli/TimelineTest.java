package io.ccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.gson.Strictness;
import com.google.gson.stream.JsonReader;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The timeline of three ranks, whose logs are written here. */
class TimelineTest {
    @TempDir
    private Path folder;

    private final List<StringBuilder> logs = IntStream.range(0, 3)
            .mapToObj(rank -> new StringBuilder("P\t0\nG\t1\t77\t" + rank + "\t" + rank + "\tworld\n"))
            .toList();
    private long operations;

    private void log(int rank, int awaited, long millis, String failure) {
        long id = ++operations;
        long nanos = TimeUnit.MILLISECONDS.toNanos(millis);
        logs.get(rank)
                .append("S\t%d\t1\t%d\t8\t-1\t%d\tallReduce\n".formatted(id, TimeUnit.MINUTES.toNanos(id), id))
                .append("E\t%d\t%d\t0\t%d\t%d\t%s\n".formatted(id, nanos, nanos, awaited, failure));
    }

    private void waits(int rank, int awaited, int times, long millis) {
        for (int i = 0; i < times; i++) log(rank, awaited, millis, "");
    }

    private JsonObject timeline() throws IOException {
        List<Path> files = new ArrayList<>();
        for (StringBuilder log : logs) files.add(Files.writeString(folder.resolve("rank" + files.size()), log));
        var text = new StringWriter();
        var _ = new Timeline(files).writeTo(text);
        var reader = new JsonReader(new StringReader(text.toString()));
        reader.setStrictness(Strictness.STRICT);
        return JsonParser.parseReader(reader).getAsJsonObject();
    }

    private String summary() throws IOException {
        return timeline().getAsJsonObject("otherData").get("summary").getAsString();
    }

    @Test
    void manyShortWaitsDoNotHideASlowRank() throws IOException {
        waits(0, 1, 10, 100);
        waits(2, 1, 10, 100);
        waits(0, 2, 100, 3);
        waits(1, 2, 100, 3);
        assertThat(summary()).isEqualTo("The others waited most for rank 1: 20 times, and 2.000 s in all");
    }

    @Test
    void aRankThatOnlyPassesADelayOnIsNotNamed() throws IOException {
        waits(2, 1, 10, 100);
        waits(0, 2, 11, 101);
        assertThat(summary()).contains("for rank 1:");
    }

    @Test
    void oneLongWaitDecidesOnlyIfNoneIsRepeated() throws IOException {
        assertThat(summary()).startsWith("No rank kept another waiting");
        waits(1, 0, 1, 30_000);
        waits(0, 2, 1, 20);
        assertThat(summary()).contains("for rank 0: once");
        waits(0, 2, 9, 20);
        assertThat(summary()).contains("for rank 2: 10 times");
    }

    @Test
    void theTextOfAFailureStaysTextAndHalfALineIsPassedOver() throws IOException {
        String failure = "\"}}],\"x\":[ \\u0022 \\ </script> \u0001 \u2028 数据 😀";
        log(0, -1, 5, failure);
        logs.getFirst().append("S\t9\t1\t12");
        assertThat(timeline().getAsJsonArray("traceEvents").asList())
                .map(JsonElement::getAsJsonObject)
                .filteredOn(event -> event.has("ts"))
                .map(event -> event.getAsJsonObject("args").get("failure").getAsString())
                .containsExactly(failure);
    }
}
