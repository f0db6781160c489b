package io.ccl4j.bindings;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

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

    void add(Path folder, String origin) {
        Path absolute = folder.toAbsolutePath();
        places.putIfAbsent(absolute, new Place(absolute, origin));
    }

    List<Place> places() {
        return List.copyOf(places.values());
    }

    /** The first place that holds any of these files. */
    Optional<Place> find(List<String> names) {
        return places.values().stream()
                .filter(place -> names.stream().map(place.folder()::resolve).anyMatch(Files::isRegularFile))
                .findFirst();
    }
}
