package io.ccl4j.cli;

import io.ccl4j.cli.HostOptions.Place;
import io.ccl4j.internal.config.Options;
import io.ccl4j.spi.Backend;
import io.ccl4j.spi.DeviceBackend;
import java.io.IOException;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * Starts the ranks. It holds the options that all launching commands share, and builds each rank's command line and
 * environment from them.
 */
final class RankLauncher {

    @Option(
            names = {"-n", "--ranks"},
            paramLabel = "N",
            description = "The number of ranks on this host. In a pod, its operator may give it.")
    private @Nullable Integer size;

    @Mixin
    private HostOptions hostOptions = new HostOptions();

    @Mixin
    private BackendOptions backends = new BackendOptions();

    @Option(
            names = "--share-gpu",
            description = "Put every rank on one GPU, with the nccl backend. This checks results, not speed.")
    private boolean shareGpu;

    @Option(
            names = {"-cp", "--class-path"},
            paramLabel = "PATH",
            description = "Further JARs and folders, as for java. ccl4j itself is always there.")
    private @Nullable String classPath;

    @Option(
            names = {"-J", "--jvm-option"},
            paramLabel = "OPTION",
            description = "An option for each rank's JVM, such as -J-Xmx4g. May be repeated.")
    private List<String> jvmOptions = new ArrayList<>();

    /**
     * Takes one of the usual options for {@link RunCommand#parsePlain}. Returns how many of the two words it has used,
     * which is 0 for anything else.
     */
    int takePlain(String word, String next) {
        if (word.startsWith("-J-")) {
            jvmOptions.add(word.substring("-J".length()));
            return 1;
        }
        if (word.equals("-n") && size == null && next.matches("[1-9][0-9]{0,8}")) size = Integer.parseInt(next);
        else if (word.equals("-cp") && classPath == null && !next.startsWith("-")) classPath = next;
        else return backends.takePlain(word, next);
        return 2;
    }

    /** The number of ranks on this host, or 0 if that is not known yet. */
    int size() {
        return size == null ? 0 : size;
    }

    /** The number of ranks in the job, if every host has as many as this one. */
    int expectedSize() {
        return (int) Math.min((long) size() * place().map(Place::nodes).orElse(1), Integer.MAX_VALUE);
    }

    private Optional<Place> place() {
        return hostOptions.place(System.getenv());
    }

    /** Hosts the job's store, or calls it, and waits for the launchers of the other hosts. */
    Hosts meetHosts(String command, StopSignal signal) {
        Place place = place().orElse(null);
        if (place == null) return new Hosts.One(size());
        if (place.node() == 0 && JobSecret.given().isEmpty()) {
            Main.printMessage(JobSecret.VARIABLE + " is not set, so whoever reaches the store can join this job");
        }
        var own = HostMeeting.Entry.of(place, command, size(), Map.of());
        return SeveralHosts.meet(place, own, SeveralHosts.timeout(Options.DEFAULT_TIMEOUT), signal);
    }

    boolean emulating() {
        return backends.emulating();
    }

    List<String> jvmOptions() {
        return jvmOptions;
    }

    ClassPath libraries() throws IOException {
        return ClassPath.parse(classPath != null ? classPath : System.getenv("CLASSPATH"));
    }

    /** Refuses bad options. The backend may be among the libraries, or in {@code more}. */
    void check(ClassPath more) throws IOException {
        if (size != null && size < 1) throw new UsageException("-n must be at least 1, not " + size);
        try (URLClassLoader loader = libraries().plus(more).open()) {
            List<Backend> available = BackendOptions.available(loader);
            backends.check(available);
            if (size == null) size = ranksOfPod(available);
        }
        if (place().isPresent() && shareGpu) throw new UsageException("--share-gpu applies to one host");
        String backend = backends.names().isEmpty() ? "nccl" : String.join(",", backends.names());
        if (shareGpu && !backend.equals("nccl")) {
            throw new UsageException("--share-gpu applies to the nccl backend, not to " + backend);
        }
    }

    /** Kubeflow passes on torchrun's words for one rank on each device. */
    private int ranksOfPod(List<Backend> available) {
        String each = HostOptions.ranksEach(System.getenv())
                .orElseThrow(() -> new UsageException("Missing required option: '--ranks=N'"));
        if (each.matches("[1-9][0-9]{0,4}")) return Integer.parseInt(each);
        if (each.equals("cpu")) return Runtime.getRuntime().availableProcessors();
        if (!each.matches("auto|gpu|npu")) throw new UsageException("the pod asks for '" + each + "' ranks; give -n");
        backends.applyToThisJvm();
        for (Backend backend : available) {
            if (!backends.backend().orElse(backend.name()).equals(backend.name())) continue;
            int devices = backend.probe().deviceCount();
            if (devices > 0) return backend instanceof DeviceBackend ? devices : 1;
        }
        throw new UsageException("the pod asks for one rank on each device, but has none; see 'ccl4j doctor'");
    }

    /** Runs the ranks, each with some {@code variables} of its own, and returns the job's exit status. */
    int run(
            Program program,
            List<String> arguments,
            IntFunction<Map<String, String>> variables,
            FailurePolicy policy,
            Hosts hosts,
            StopSignal signal)
            throws IOException {
        List<Map<String, String>> environments = new ArrayList<>();
        // Launchers on several hosts have no safe way to share a secret that one of them makes.
        Optional<String> secret = JobSecret.given()
                .or(() -> hosts instanceof Hosts.One ? Optional.of(JobSecret.random()) : Optional.empty());
        for (int local = 0; local < size(); local++) {
            Map<String, String> environment = environment(local, hosts);
            secret.ifPresent(text -> environment.put(JobSecret.VARIABLE, text));
            environment.putAll(variables.apply(hosts.firstRank() + local));
            environments.add(environment);
        }
        var plan = new RankProcesses.Plan(command(program, arguments), hosts.firstRank(), environments);
        int status = new RankProcesses(plan, policy, emulating()).run(stop(policy, hosts, signal), hosts::stopOthers);
        if (signal.received().isDone() && !policy.keepsGoing()) hosts.stopOthers("the launcher was interrupted");
        return hosts.finish(status);
    }

    /** Gives the reason if something other than a rank of this host ends the job. */
    private static CompletableFuture<String> stop(FailurePolicy policy, Hosts hosts, StopSignal signal) {
        var stop = new CompletableFuture<String>();
        var _ = signal.received().thenRun(() -> stop.complete("interrupted"));
        var _ = hosts.stopped().whenComplete((reason, lost) -> {
            if (lost == null) stop.complete(reason);
            else if (!policy.keepsGoing()) stop.complete("node 0 has gone (" + lost.getMessage() + ")");
        });
        return stop;
    }

    private List<String> command(Program program, List<String> arguments) {
        List<String> command = new ArrayList<>();
        command.add(RankJvm.executable());
        command.addAll(RankJvm.options());
        command.addAll(program.jvmOptions());
        command.addAll(jvmOptions);
        command.addAll(List.of("-cp", program.classPath().toString(), program.mainClass()));
        command.addAll(arguments);
        return command;
    }

    private Map<String, String> environment(int local, Hosts hosts) {
        int rank = hosts.firstRank() + local;
        Map<String, String> variables = new HashMap<>(backends.environment(local));
        variables.put("RANK", String.valueOf(rank));
        variables.put("LOCAL_RANK", String.valueOf(local));
        variables.put("WORLD_SIZE", String.valueOf(hosts.size()));
        variables.put("LOCAL_WORLD_SIZE", String.valueOf(size()));
        variables.put("MASTER_ADDR", hosts.master());
        variables.put("MASTER_PORT", String.valueOf(hosts.store().port()));
        variables.put("CCL4J_EXTERNAL_STORE", "1");
        // Where HCCL's allow-list is on by default, it refuses every peer that is not in a file.
        variables.put("HCCL_WHITELIST_DISABLE", System.getenv().getOrDefault("HCCL_WHITELIST_DISABLE", "1"));
        if (shareGpu) variables.putAll(sharedGpu(rank));
        return variables;
    }

    /**
     * NCCL refuses two ranks of one host on one GPU. So each rank gets a host id of its own, and NCCL connects the
     * ranks over loopback.
     */
    private static Map<String, String> sharedGpu(int rank) {
        return Map.of(
                "CCL4J_BACKEND",
                "nccl",
                "CCL4J_DEVICE",
                System.getenv().getOrDefault("CCL4J_DEVICE", "0"),
                "NCCL_HOSTID",
                "ccl4j-rank-" + rank,
                "NCCL_SOCKET_IFNAME",
                "lo",
                "NCCL_IB_DISABLE",
                "1",
                "NCCL_NET",
                "Socket",
                "NCCL_NET_PLUGIN",
                "none",
                "NCCL_NVLS_ENABLE",
                "0");
    }
}
