package io.ccl4j.benchmarks.compare;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A Markdown file in which two comments mark the place of generated figures. */
record Page(Path file) {
    private static final Pattern PLACE = Pattern.compile("(?s)(?<=<!-- compare -->\n).*(?=<!-- /compare -->)");

    /** Throws if publishing would, before any time is spent on measuring. */
    void check() throws IOException {
        place();
    }

    void publish(String figures) throws IOException {
        Files.writeString(file, place().replaceFirst(Matcher.quoteReplacement("\n" + figures + "\n")));
    }

    private Matcher place() throws IOException {
        Matcher place = PLACE.matcher(Files.readString(file));
        if (!place.find()) throw new IOException(file + " has lost the comments that mark the place of the figures");
        return place;
    }
}
