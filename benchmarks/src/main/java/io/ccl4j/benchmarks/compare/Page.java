package io.ccl4j.benchmarks.compare;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The manual's page of figures, in which two comments mark the table's place, and the chart beside it. */
record Page(Path text, Path chart) {
    private static final Pattern PLACE = Pattern.compile("(?s)(?<=<!-- compare -->\n).*(?=<!-- /compare -->)");

    /** Throws if publishing would, before any time is spent on measuring. */
    void check() throws IOException {
        place();
    }

    void publish(List<Outcome> outcomes, int rounds) throws IOException {
        String figures = "\nRounds: " + rounds + ".\n\n" + Table.of(outcomes) + "\n";
        Files.writeString(text, place().replaceFirst(Matcher.quoteReplacement(figures)));
        Files.writeString(chart, Chart.of(outcomes));
    }

    private Matcher place() throws IOException {
        Matcher place = PLACE.matcher(Files.readString(text));
        if (!place.find()) throw new IOException(text + " has lost the comments that mark the table's place");
        return place;
    }
}
