package io.ccl4j.cli;

import static java.util.stream.Collectors.joining;

import io.ccl4j.CclException;
import io.ccl4j.cli.HostMeeting.Entry;
import io.ccl4j.internal.config.Options;
import io.ccl4j.spi.Backend;
import io.ccl4j.spi.BackendSupport;
import io.ccl4j.spi.DeviceBackend;
import io.ccl4j.spi.Probe;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** What {@code doctor} compares between hosts, by name. */
final class HostFacts {
    /** Begins the name of a fact in which hosts may differ and still work together. */
    private static final String OPTIONAL = "?";

    /** The variables that say where one host is, or that are compared by their meaning. */
    private static final String UNCOMPARED =
            ".*(SECRET|_IFNAME|_IF_IP|_HOSTID|BIND_ADDRESS|_DEVICE|_LOG|_FILE|_HOME)|CCL4J_(BACKEND|CHECKS|EMULATE)";

    /** A fact on which the hosts are not all alike. */
    record Difference(String text, boolean isFatal) {}

    private HostFacts() {}

    /** {@code probes} has the result for each of the backends, among which init would take the first with a device. */
    static Map<String, String> of(List<Backend> backends, Map<String, Probe> probes, Map<String, String> environment) {
        Options settings = Options.of(environment);
        Map<String, String> facts = new TreeMap<>();
        facts.put("the version of ccl4j", new Commands.Version().getVersion()[0]);
        facts.put(OPTIONAL + "the version of Java", Runtime.version().toString());
        String fingerprint = JobSecret.sign("doctor");
        facts.put(
                JobSecret.VARIABLE,
                JobSecret.given().isEmpty() ? "none" : "one with the fingerprint " + fingerprint.substring(0, 6));
        String checks = settings.get(Options.CHECKS).orElse("on").toLowerCase(Locale.ROOT);
        facts.put(
                Options.CHECKS,
                BackendSupport.onOrOff(checks).map(on -> on ? "on" : "off").orElse(checks));
        // In a mixed job, the backend and all that depends on it may differ.
        String ofBackend =
                settings.get("CCL4J_MIXED").flatMap(BackendSupport::onOrOff).orElse(false) ? OPTIONAL : "";
        facts.put(ofBackend + "the backend", "none");
        for (Backend backend : backends) {
            Probe probe = probes.get(backend.name());
            if (probe == null || probe.deviceCount() == 0) continue;
            ofBackend(backend, probe, settings)
                    .forEach((name, value) -> facts.put(name.startsWith(OPTIONAL) ? name : ofBackend + name, value));
            break;
        }
        environment.forEach((name, value) -> {
            if (name.matches("(CCL4J|HCCL|NCCL)_.*") && !name.matches(UNCOMPARED) && !facts.containsKey(name)) {
                facts.put(OPTIONAL + name, value);
            }
        });
        return facts;
    }

    private static Map<String, String> ofBackend(Backend backend, Probe probe, Options settings) {
        Map<String, String> facts = new TreeMap<>();
        facts.put("the backend", backend.name() + (probe.emulated() ? " on the emulator" : ""));
        facts.put(OPTIONAL + "the number of devices", String.valueOf(probe.deviceCount()));
        for (String finding : probe.findings()) {
            String[] parts = finding.split(": ", 2);
            if (parts.length < 2 || !parts[0].matches("(?i).*version.*|chip")) continue;
            // Hosts may well have different drivers under one release of the collective library.
            boolean isOfLibrary = parts[0].matches("(?i).*(CANN|HCCL|NCCL|ACL).*");
            facts.put((isOfLibrary ? "the " : OPTIONAL + "the ") + parts[0], parts[1]);
        }
        try {
            if (backend instanceof DeviceBackend device)
                facts.putAll(device.configure(settings, false).sharedSettings());
        } catch (IllegalArgumentException | CclException e) {
            facts.put("the backend's settings", "refused ones (" + e.getMessage() + ")");
        }
        return facts;
    }

    /** The backend of each host, or none unless all of them allow a mixed job. */
    static List<String> mixedBackends(List<Entry> hosts) {
        List<String> backends = hosts.stream()
                .map(host ->
                        host.facts().getOrDefault(OPTIONAL + "the backend", "").split(" ", 2)[0])
                .toList();
        return backends.contains("") ? List.of() : backends;
    }

    static List<Difference> compare(List<Entry> hosts) {
        Set<String> names = new TreeSet<>();
        hosts.forEach(host -> names.addAll(host.facts().keySet()));
        List<Difference> differences = new ArrayList<>();
        for (String name : names) {
            Map<String, List<String>> byValue = new LinkedHashMap<>();
            for (Entry host : hosts) {
                byValue.computeIfAbsent(host.facts().getOrDefault(name, "none"), _ -> new ArrayList<>())
                        .add(host.name());
            }
            if (byValue.size() == 1) continue;
            String values = byValue.entrySet().stream()
                    .map(each -> String.join(", ", each.getValue())
                            + (each.getValue().size() == 1 ? " has " : " have ")
                            + each.getKey())
                    .collect(joining("; "));
            boolean isFatal = !name.startsWith(OPTIONAL);
            differences.add(new Difference(name.substring(isFatal ? 0 : OPTIONAL.length()) + ": " + values, isFatal));
        }
        return differences;
    }
}
