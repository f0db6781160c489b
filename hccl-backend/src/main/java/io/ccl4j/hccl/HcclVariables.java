package io.ccl4j.hccl;

import io.ccl4j.bindings.internal.NativeProcess;
import io.ccl4j.spi.Settings;
import java.net.InetAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** HCCL's environment variables. It reads them once in a process, and before that ccl4j fills in some that are unset. */
final class HcclVariables {
    static final Settings ENVIRONMENT =
            name -> Optional.ofNullable(System.getenv(name)).map(String::strip).filter(value -> !value.isEmpty());

    private static final String CONNECT_TIMEOUT = "HCCL_CONNECT_TIMEOUT";
    private static final long CONNECT_MARGIN_SECONDS = 20;
    private static final long SHORTEST_CONNECT_SECONDS = 120;
    private static final long LONGEST_CONNECT_SECONDS = 7200;
    private static final long DEFAULT_EXECUTION_SECONDS = 1836;

    /** Lets ccl4j's timeout come first, even on the old chips, which round HCCL's down to a multiple of 68 s. */
    private static final long MARGIN_SECONDS = 120;

    private static final Map<String, String> PLANNED = new HashMap<>();
    private static boolean applied;

    private HcclVariables() {}

    /** @param address where the world's other hosts reach this one, if it has others */
    static Map<String, String> defaults(
            Settings environment, Release release, Duration timeout, Optional<InetAddress> address) {
        Map<String, String> values = new HashMap<>();
        long seconds = Math.clamp(timeout.toSeconds(), SHORTEST_CONNECT_SECONDS, LONGEST_CONNECT_SECONDS);
        values.put(CONNECT_TIMEOUT, String.valueOf(seconds));
        if (!release.isAtLeast85()) {
            executionSeconds(release.chip(), timeout)
                    .ifPresent(limit -> values.put("HCCL_EXEC_TIMEOUT", String.valueOf(limit)));
        }
        // HCCL's own ports lie among those that Linux gives to any outgoing connection.
        if (release.chip().choosesPorts()
                && environment.get("HCCL_IF_BASE_PORT").isEmpty()) {
            values.put("HCCL_HOST_SOCKET_PORT_RANGE", "auto");
        }
        // HCCL would take the first interface by name, which need not lead to the other hosts.
        if (environment.get("HCCL_SOCKET_IFNAME").isEmpty()) {
            address.ifPresent(
                    own -> values.put("HCCL_IF_IP", own.getHostAddress().replaceFirst("%.*", "")));
        }
        values.keySet().removeIf(name -> environment.get(name).isPresent());
        return values;
    }

    /**
     * How long queued work must wait for its peers, if HCCL's default is too short. It is never made shorter: work that
     * times out stops the whole device, and one call may have a longer limit than its group.
     */
    static OptionalLong executionSeconds(Chip chip, Duration timeout) {
        long seconds = Math.min(timeout.toSeconds() + MARGIN_SECONDS, chip.longestExecutionSeconds());
        return seconds > DEFAULT_EXECUTION_SECONDS ? OptionalLong.of(seconds) : OptionalLong.empty();
    }

    /** How long an init or a first call waits for a peer. HCCL adds some seconds to its setting. */
    static synchronized Duration connectLimit(boolean emulated) {
        Optional<String> shortened =
                ENVIRONMENT.get("CCL4J_EMULATOR_CONNECT_TIMEOUT_MS").filter(_ -> emulated);
        if (shortened.isPresent()) return Duration.ofMillis(Long.parseLong(shortened.get()));
        long seconds = ENVIRONMENT
                .get(CONNECT_TIMEOUT)
                .or(() -> Optional.ofNullable(PLANNED.get(CONNECT_TIMEOUT)))
                .filter(text -> text.matches("[0-9]{1,4}"))
                .map(Long::parseLong)
                .orElse(SHORTEST_CONNECT_SECONDS);
        return Duration.ofSeconds(seconds + CONNECT_MARGIN_SECONDS);
    }

    /**
     * Notes the defaults for a new group. Those of the latest world before the first communicator count. Any other group
     * only fills in what is missing, which is everything in a process that has joined a growing or a mixed group.
     */
    static synchronized void plan(Map<String, String> defaults, boolean isWorld) {
        if (applied) return;
        if (isWorld) PLANNED.clear();
        defaults.forEach(PLANNED::putIfAbsent);
    }

    static synchronized void apply() {
        if (!applied) PLANNED.forEach(NativeProcess::setDefault);
        applied = true;
    }
}
