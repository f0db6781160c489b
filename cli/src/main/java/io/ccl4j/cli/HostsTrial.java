package io.ccl4j.cli;

import io.ccl4j.Batch;
import io.ccl4j.CclException;
import io.ccl4j.DType;
import io.ccl4j.ProcessGroup;
import io.ccl4j.Tensor;
import io.ccl4j.cli.HostMeeting.Entry;
import io.ccl4j.cli.HostOptions.Place;
import io.ccl4j.cli.bench.Routes;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** The checks of {@code doctor} between hosts: that they are set up alike, and that each can call every other. */
final class HostsTrial {
    private static final Duration TIMEOUT = Duration.ofMinutes(2);

    /** Enough for full packets, which a path with too small an MTU drops. */
    private static final int ELEMENTS = 1 << 16;

    private HostsTrial() {}

    /** Prints what it finds, and returns whether a job could run on these hosts. */
    static boolean run(Place place, Map<String, String> facts, boolean isThisHostFit) {
        IO.println("%nHosts: this is node %d of %d, which meet at %s, port %d"
                .formatted(place.node(), place.nodes(), place.master(), place.port()));
        Duration timeout = SeveralHosts.timeout(TIMEOUT);
        try (var signal = new StopSignal();
                var hosts = SeveralHosts.meet(place, Entry.of(place, "doctor", 1, facts), timeout, signal)) {
            List<HostFacts.Difference> differences = HostFacts.compare(hosts.entries());
            differences.forEach(each -> IO.println(
                    (each.isFatal() ? "  The hosts disagree on " : "  Note: the hosts differ in ") + each.text()));
            boolean agree = differences.stream().noneMatch(HostFacts.Difference::isFatal);
            if (agree) IO.println("  The hosts agree on versions and settings.");
            Routes.ofNodes(HostFacts.mixedBackends(hosts.entries())).forEach(route -> IO.println("  Route " + route));
            boolean haveOneSecret =
                    differences.stream().noneMatch(each -> each.text().startsWith(JobSecret.VARIABLE));
            if (!haveOneSecret) IO.println("  The links cannot be tried until the hosts have one secret.");
            boolean linked = haveOneSecret && tryLinks(hosts, place, timeout, signal);
            return hosts.finish(agree && linked && isThisHostFit ? 0 : 1) == 0;
        } catch (CclException e) {
            IO.println("  The hosts have not met: " + e.getMessage());
            return false;
        }
    }

    /** Each host is one rank of a job on the cpu, so it chooses its network as its ranks would. */
    private static boolean tryLinks(SeveralHosts hosts, Place place, Duration timeout, StopSignal signal) {
        ProcessGroup.Builder builder = ProcessGroup.builder()
                .backend("cpu")
                .rank(place.node())
                .size(place.nodes())
                .store(hosts.store())
                .timeout(timeout)
                .option("LOCAL_RANK", 0)
                .option("CCL4J_CHECKS", "on");
        try (var _ = signal.interruptThisThread();
                ProcessGroup world = builder.init()) {
            for (int step = 1; step < world.size(); step++) exchange(world, step);
            world.barrier();
            IO.println("  Every host reaches every other.");
            return true;
        } catch (CclException | IllegalArgumentException e) {
            IO.println("  The links do not work (rank N is node N): "
                    + String.valueOf(e.getMessage()).lines().findFirst().orElse(""));
            IO.println("  The hosts must reach each other on any TCP port. CCL4J_SOCKET_IFNAME chooses the network.");
            return false;
        }
    }

    private static void exchange(ProcessGroup world, int step) {
        int from = Math.floorMod(world.rank() - step, world.size());
        try (Tensor out = world.device().zeros(DType.INT32, ELEMENTS).fill(world.rank() + 1);
                Tensor in = world.device().zeros(DType.INT32, ELEMENTS)) {
            Batch batch = world.batch().send(out, (world.rank() + step) % world.size());
            batch.recv(in, from).submit().await();
            if (Arrays.stream(in.toIntArray()).anyMatch(value -> value != from + 1)) {
                throw new CclException("what rank " + from + " sent has arrived changed");
            }
        }
    }
}
