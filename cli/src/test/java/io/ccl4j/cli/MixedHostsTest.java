package io.ccl4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.ccl4j.cli.HostMeeting.Entry;
import io.ccl4j.cli.bench.Routes;
import io.ccl4j.spi.Probe;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What {@code doctor} makes of hosts that have different backends. */
class MixedHostsTest {
    private static List<Entry> hosts(String mixed, String... backends) {
        var installed = BackendOptions.available(MixedHostsTest.class.getClassLoader());
        var probes = Map.of("cpu", new Probe(1, false, List.of()));
        return IntStream.range(0, backends.length)
                .mapToObj(node -> {
                    var facts = HostFacts.of(installed, probes, Map.of("CCL4J_MIXED", mixed));
                    facts.replaceAll((_, value) -> value.equals("cpu") ? backends[node] : value);
                    return new Entry(node, backends.length, "doctor", 1, "host" + node, "id" + node, facts);
                })
                .toList();
    }

    @Test
    void withTheSettingTheyGetRoutes() {
        List<Entry> hosts = hosts("on", "hccl", "cpu", "hccl on the emulator");

        assertThat(HostFacts.compare(hosts)).noneMatch(HostFacts.Difference::isFatal);
        assertThat(Routes.ofNodes(HostFacts.mixedBackends(hosts)))
                .containsExactly(
                        "among hccl nodes 0, 2: hccl",
                        "between hccl nodes 0, 2 and cpu node 1: host links, through pinned memory");
    }

    @Test
    void withoutItTheyDisagree() {
        List<Entry> hosts = hosts("off", "hccl", "cpu");

        assertThat(HostFacts.compare(hosts))
                .anyMatch(each -> each.isFatal() && each.text().startsWith("the backend"));
        assertThat(HostFacts.mixedBackends(hosts)).isEmpty();
    }
}
