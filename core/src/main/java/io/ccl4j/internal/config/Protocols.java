package io.ccl4j.internal.config;

import io.ccl4j.internal.protocol.Protocol;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.stream.Stream;

/** Finds the protocol that {@code CCL4J_PROTOCOL} names. */
public final class Protocols {
    private static final String OWN = "ccl4j";
    private static final List<String> FOREIGN = List.of("torch", "vllm");

    private Protocols() {}

    /** It is empty if the other ranks are ccl4j's too. */
    public static Optional<Protocol> choose(Options options) {
        String name = options.get(Protocol.SETTING).orElse(OWN).toLowerCase(Locale.ROOT);
        if (name.equals(OWN)) return Optional.empty();
        if (!FOREIGN.contains(name)) throw options.invalid(Protocol.SETTING, "ccl4j, torch or vllm");
        return Optional.of(Stream.of(
                        ServiceLoader.load(Protocol.class),
                        ServiceLoader.load(Protocol.class, Protocol.class.getClassLoader()))
                .flatMap(ServiceLoader::stream)
                .map(ServiceLoader.Provider::get)
                .filter(protocol -> protocol.name().equals(name))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException(
                        options.quote(Protocol.SETTING) + " needs ccl4j-torch on the class path or module path")));
    }
}
