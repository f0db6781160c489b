package io.ccl4j.integration;

import static io.ccl4j.integration.Terminal.CHECKOUT;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Builds the targets of the Dockerfile around this build's JAR, on the engine that {@code DOCKER_HOST} names. */
final class Images {
    /** A local image with a JDK and a C compiler, which stands in for every base image where there is no registry. */
    static final Optional<String> STAND_IN = variable("CCL4J_TEST_BASE_IMAGE");

    private static final Set<String> BUILT = new HashSet<>();

    private Images() {}

    /** Left to itself, Testcontainers would try every socket that it can think of. */
    static void requireEngine() throws IOException {
        Tools.require(
                variable("DOCKER_HOST").isPresent()
                        && new Terminal(CHECKOUT)
                                        .run("sh", "-c", "docker version")
                                        .status()
                                == 0,
                "the docker command, and an engine: set DOCKER_HOST, or run the tests under scripts/with-docker");
    }

    static synchronized String of(String target) throws IOException {
        String image = "ccl4j-test:" + target;
        if (BUILT.contains(image)) return image;
        List<String> command =
                new ArrayList<>(List.of("docker", "build", "--build-arg=PREBUILT=1", "--target", target, "-t", image));
        // The stand-in already has a C compiler.
        if (STAND_IN.isPresent()) command.addAll(List.of("--network=none", "--build-arg=PACKAGES="));
        for (String argument : List.of("BUILD_IMAGE", "CANN_IMAGE", "CUDA_IMAGE", "BASE_IMAGE")) {
            STAND_IN.or(() -> variable(argument))
                    .ifPresent(base -> command.add("--build-arg=" + argument + "=" + base));
        }
        new Terminal(CHECKOUT)
                .run(Stream.concat(command.stream(), Stream.of(".")).toArray())
                .succeeded();
        BUILT.add(image);
        return image;
    }

    private static Optional<String> variable(String name) {
        return Optional.ofNullable(System.getenv(name)).filter(value -> !value.isBlank());
    }
}
