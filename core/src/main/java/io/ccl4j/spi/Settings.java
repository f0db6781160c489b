package io.ccl4j.spi;

import java.util.Optional;

/** A group's settings: its options first, then the environment. */
@FunctionalInterface
public interface Settings {
    /** The value without surrounding blanks. A blank value counts as unset. */
    Optional<String> get(String name);
}
