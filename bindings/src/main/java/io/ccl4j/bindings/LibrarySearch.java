package io.ccl4j.bindings;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The folders in which a vendor's libraries may be, best first, each with the reason for looking there. */
final class LibrarySearch {
    /** A folder, and the variable or convention that named it. */
    record Place(Path folder, String origin) {
        @Override
        public String toString() {
            return folder + " (" + origin + ")";
        }
    }

    private final Map<Path, Place> places = new LinkedHashMap<>();

    /** What a folder holds under names that start so, in order of name. A folder that cannot be read holds nothing. */
    static List<Path> entries(Path folder, String start) {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.filter(entry -> entry.getFileName().toString().startsWith(start))
                    .sorted()
                    .toList();
        } catch (IOException e) {
            return List.of();
        }
    }

    void add(Path folder, String origin) {
        Path absolute = folder.toAbsolutePath();
        places.putIfAbsent(absolute, new Place(absolute, origin));
    }

    /** An indented line for each place. */
    String listing() {
        return places.values().stream().map(place -> "  " + place).collect(joining("\n"));
    }

    /** The first place that holds any of these files. */
    Optional<Place> find(List<String> names) {
        return places.values().stream()
                .filter(place -> names.stream().map(place.folder()::resolve).anyMatch(Files::isRegularFile))
                .findFirst();
    }
}
