package io.ccl4j.benchmarks.compare;

import io.ccl4j.benchmarks.compare.Contender.Kind;
import io.ccl4j.benchmarks.jobs.Barrier;
import io.ccl4j.benchmarks.jobs.Jobs;
import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * How each contender is started, from the repository's root.
 *
 * @param peers the conda prefix with Open MPI and PyTorch
 * @param gpuPeers the conda prefix with PyTorch for CUDA, and the libnccl that both sides use
 * @param isPinned whether the programs are confined to CPUs that the user chose
 */
record Contenders(Path peers, Path gpuPeers, List<String> jvmOptions, boolean isPinned) {
    private static final Path NATIVE = Path.of("benchmarks/target/native").toAbsolutePath();
    private static final Map<String, String> HOLLOW = Map.of(
            "ASCEND_HOME_PATH", NATIVE.toString(),
            "NCCL_HOME", NATIVE.resolve("lib64").toString(),
            "LD_LIBRARY_PATH", NATIVE.resolve("lib64").toString());

    /** The cpu backend. The transport is {@code auto} or {@code tcp}. */
    Contender ccl4j(int ranks, String transport) {
        String link = transport.equals("tcp") ? "TCP" : "shared memory";
        return java(
                ranks == 1 ? "one rank" : ranks + " ranks, " + link, ranks, true, Map.of("CCL4J_TRANSPORT", transport));
    }

    /** A JVM with no option at all, in which ccl4j runs as pure Java. */
    Contender ccl4jWithoutNativeAccess(int ranks) {
        return java(ranks + " without native access", ranks, false, Map.of());
    }

    Contender ccl4jRun() {
        List<String> command = new ArrayList<>(List.of("scripts/ccl4j", "run", "-n", "2", "--backend", "cpu"));
        jvmOptions.forEach(option -> command.add("-J" + option));
        command.addAll(List.of("-cp", "benchmarks/target/classes", Barrier.class.getName()));
        return new Contender("ccl4j run", command, Map.of(), 0, Kind.LAUNCH);
    }

    /** A device backend on vendor libraries that do nothing. The checks are {@code on} or {@code off}. */
    Contender ccl4jOnHollow(String backend, String checks) {
        Map<String, String> environment = new HashMap<>(HOLLOW);
        environment.putAll(Map.of("CCL4J_BACKEND", backend, "CCL4J_CHECKS", checks));
        return java("hollow " + backend + ", checks " + checks, 2, true, environment);
    }

    Contender binding(String whose) {
        return java(whose + " binding", 1, true, HOLLOW);
    }

    /** Two ranks, since one alone never calls NCCL. They may share a GPU if they seem to be on different hosts. */
    Contender ccl4jOnGpus(int gpus) {
        Map<String, String> environment = new HashMap<>();
        environment.put("CCL4J_BACKEND", "nccl");
        environment.put("NCCL_HOME", gpuPeers.toString());
        environment.put("NCCL_SOCKET_IFNAME", "lo");
        if (gpus == 1) {
            environment.putAll(Map.of("CCL4J_DEVICE", "0", "NCCL_HOSTID", "rank-" + Run.RANK));
            environment.putAll(Map.of("NCCL_IB_DISABLE", "1", "NCCL_NVLS_ENABLE", "0"));
        }
        return java("nccl", 2, true, environment);
    }

    Contender vendorCalls(String backend) {
        List<String> command = List.of(NATIVE.resolve(backend + "_calls").toString());
        return new Contender("C, hollow " + backend, command, HOLLOW, 0, Kind.ONE_JOB);
    }

    Contender bareC() {
        return new Contender("bare C", List.of(NATIVE.resolve("bare_jobs").toString()), Map.of(), 0, Kind.ONE_JOB);
    }

    /**
     * The transport is {@code sm} or {@code tcp}. Open MPI keeps its default of a core for each rank, unless that could
     * take it off the CPUs that the user chose.
     */
    Contender openMpi(String transport) {
        List<String> command =
                new ArrayList<>(List.of(peers.resolve("bin/mpirun").toString(), "-n", "2", "--allow-run-as-root"));
        if (isPinned) command.addAll(List.of("--bind-to", "none"));
        command.addAll(List.of("--mca", "pml", "ob1", "--mca", "btl", "self," + transport));
        command.addAll(List.of("--mca", "btl_tcp_if_include", "lo"));
        command.add(NATIVE.resolve("mpi_jobs").toString());
        return new Contender("Open MPI, " + transport, command, Map.of(), 0, Kind.ONE_JOB);
    }

    Contender mpirun() {
        return new Contender("mpirun", openMpi("sm").command(), Map.of(), 0, Kind.LAUNCH);
    }

    /** The backend is {@code gloo} or {@code nccl}. */
    Contender pyTorch(String backend, int ranks) {
        Path python = (backend.equals("nccl") ? gpuPeers : peers).resolve("bin/python");
        return new Contender(
                "PyTorch, %s, %d %s".formatted(backend, ranks, ranks == 1 ? "rank" : "ranks"),
                List.of(python.toString(), "benchmarks/src/main/python/torch_jobs.py", backend, String.valueOf(ranks)),
                Map.of("GLOO_SOCKET_IFNAME", "lo", "NCCL_SOCKET_IFNAME", "lo", "OMP_NUM_THREADS", "1"),
                0,
                Kind.ALL_JOBS);
    }

    /** A JVM as rank 0, and a Python rank 1 that starts a new one for each job. */
    Contender ccl4jBesidePyTorch() {
        Contender python = pyTorch("gloo", 2);
        Map<String, String> environment = new HashMap<>(python.environment());
        environment.put("JVM_RANK", String.join("\n", ccl4j(2, "tcp").command()));
        return new Contender("ccl4j beside PyTorch", python.command(), environment, 0, Kind.ALL_JOBS);
    }

    /** Whether its ranks are JVMs that run {@link Jobs}. */
    static boolean runsJobs(Contender contender) {
        return contender.command().getLast().equals(Jobs.class.getName());
    }

    /** The same JVMs with another build's JAR behind the benchmarks' classes, or empty if the contender is no such JVM. */
    static Optional<Contender> onBuild(Contender ours, Path jar) {
        if (!runsJobs(ours)) return Optional.empty();
        List<String> command = new ArrayList<>(ours.command());
        command.set(command.indexOf("-cp") + 1, "benchmarks/target/classes" + File.pathSeparator + jar);
        return Optional.of(
                new Contender(ours.name() + ", other build", command, ours.environment(), ours.ranks(), ours.kind()));
    }

    private Contender java(String name, int ranks, boolean nativeAccess, Map<String, String> settings) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        if (nativeAccess) command.add("--enable-native-access=ALL-UNNAMED");
        command.addAll(jvmOptions);
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), Jobs.class.getName()));
        Map<String, String> environment = new HashMap<>(Map.of("CCL4J_BACKEND", "cpu"));
        environment.putAll(settings);
        return new Contender("ccl4j, " + name, command, environment, ranks, Kind.ONE_JOB);
    }
}
