package io.ccl4j.cli;

import io.ccl4j.Store;
import java.io.IOException;
import java.net.URLClassLoader;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * Starts the ranks. It holds the options that all launching commands share, and builds each rank's command line and
 * environment from them.
 */
final class RankLauncher {
    private static final String LOOPBACK = "127.0.0.1";
    private static final String SECRET = "CCL4J_SECRET";

    @Option(
            names = {"-n", "--ranks"},
            required = true,
            paramLabel = "N",
            description = "The number of ranks.")
    private int size;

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
        if (word.equals("-n") && size == 0 && next.matches("[1-9][0-9]{0,8}")) size = Integer.parseInt(next);
        else if (word.equals("-cp") && classPath == null && !next.startsWith("-")) classPath = next;
        else return backends.takePlain(word, next);
        return 2;
    }

    static Store hostStore() {
        return Store.host(LOOPBACK, 0);
    }

    int size() {
        return size;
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
        if (size < 1) throw new UsageException("-n must be at least 1, not " + size);
        try (URLClassLoader loader = libraries().plus(more).open()) {
            backends.check(BackendOptions.available(loader));
        }
        String backend = backends.backend().orElse("nccl");
        if (shareGpu && !backend.equals("nccl")) {
            throw new UsageException("--share-gpu applies to the nccl backend, not to " + backend);
        }
    }

    /** Runs the ranks, each with some {@code variables} of its own, and returns the job's exit status. */
    int run(
            Program program,
            List<String> arguments,
            IntFunction<Map<String, String>> variables,
            FailurePolicy policy,
            Store store,
            StopSignal signal)
            throws IOException {
        List<Map<String, String>> environments = new ArrayList<>();
        String secret = secret();
        for (int rank = 0; rank < size; rank++) {
            environments.add(environment(rank, store.port()));
            environments.getLast().put(SECRET, secret);
            environments.getLast().putAll(variables.apply(rank));
        }
        var plan = new RankProcesses.Plan(command(program, arguments), 0, environments);
        return new RankProcesses(plan, policy, emulating())
                .run(signal.received().thenApply(_ -> "interrupted"), _ -> {});
    }

    /** The job's secret. Ranks get it in their environment, because other users can read a command line. */
    private static String secret() {
        String given = System.getenv().getOrDefault(SECRET, "");
        if (!given.isBlank()) return given;
        byte[] random = new byte[32];
        new SecureRandom().nextBytes(random);
        return HexFormat.of().formatHex(random);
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

    private Map<String, String> environment(int rank, int port) {
        Map<String, String> variables = new HashMap<>(backends.environment());
        variables.put("RANK", String.valueOf(rank));
        variables.put("LOCAL_RANK", String.valueOf(rank));
        variables.put("WORLD_SIZE", String.valueOf(size));
        variables.put("LOCAL_WORLD_SIZE", String.valueOf(size));
        variables.put("MASTER_ADDR", LOOPBACK);
        variables.put("MASTER_PORT", String.valueOf(port));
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
                "CCL4J_BACKEND", "nccl",
                "CCL4J_DEVICE", System.getenv().getOrDefault("CCL4J_DEVICE", "0"),
                "NCCL_HOSTID", "ccl4j-rank-" + rank,
                "NCCL_SOCKET_IFNAME", "lo",
                "NCCL_IB_DISABLE", "1",
                "NCCL_NVLS_ENABLE", "0");
    }
}
