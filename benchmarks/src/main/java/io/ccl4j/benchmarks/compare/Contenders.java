package io.ccl4j.benchmarks.compare;

import io.ccl4j.benchmarks.jobs.Jobs;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * How each contender is started, from the repository's root.
 *
 * @param peers the conda prefix with Open MPI and PyTorch
 * @param gpuPeers the conda prefix with PyTorch for CUDA, and the libnccl that both sides use
 */
record Contenders(Path peers, Path gpuPeers, List<String> jvmOptions) {
    private static final Path NATIVE = Path.of("benchmarks/target/native").toAbsolutePath();
    private static final Map<String, String> HOLLOW = Map.of(
            "ASCEND_HOME_PATH", NATIVE.toString(),
            "NCCL_HOME", NATIVE.resolve("lib64").toString(),
            "LD_LIBRARY_PATH", NATIVE.resolve("lib64").toString());

    /** While a heap grows, the first touch of its pages costs more than the small calls that fill them. */
    private static final List<String> SETTLED_HEAP = List.of("-Xms256m", "-Xmx256m", "-XX:+AlwaysPreTouch");

    /** The cpu backend. The transport is {@code auto} or {@code tcp}. */
    Contender ccl4j(int ranks, String transport) {
        String link = transport.equals("tcp") ? "TCP" : "shared memory";
        return java(
                ranks == 1 ? "one rank" : ranks + " ranks, " + link, ranks, true, Map.of("CCL4J_TRANSPORT", transport));
    }

    Contender ccl4jWithoutVectors() {
        return java("no Vector API", 2, false, Map.of());
    }

    Contender ccl4jAloneWithoutVectors() {
        return java("one rank, no Vector API", 1, false, Map.of());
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
        return new Contender(
                "C, hollow " + backend,
                List.of(NATIVE.resolve(backend + "_calls").toString()),
                HOLLOW,
                0);
    }

    /** The transport is {@code sm} or {@code tcp}. Open MPI keeps its default of a core for each rank. */
    Contender openMpi(String transport) {
        List<String> command =
                new ArrayList<>(List.of(peers.resolve("bin/mpirun").toString(), "-n", "2", "--allow-run-as-root"));
        command.addAll(List.of("--mca", "pml", "ob1", "--mca", "btl", "self," + transport));
        command.addAll(List.of("--mca", "btl_tcp_if_include", "lo"));
        command.add(NATIVE.resolve("mpi_jobs").toString());
        return new Contender("Open MPI, " + transport, command, Map.of(), 0);
    }

    /** The backend is {@code gloo} or {@code nccl}. */
    Contender pyTorch(String backend, int ranks) {
        Path python = (backend.equals("nccl") ? gpuPeers : peers).resolve("bin/python");
        return new Contender(
                "PyTorch, %s, %d %s".formatted(backend, ranks, ranks == 1 ? "rank" : "ranks"),
                List.of(python.toString(), "benchmarks/src/main/python/torch_jobs.py", backend, String.valueOf(ranks)),
                Map.of("GLOO_SOCKET_IFNAME", "lo", "NCCL_SOCKET_IFNAME", "lo", "OMP_NUM_THREADS", "1"),
                0);
    }

    private Contender java(String name, int ranks, boolean vectors, Map<String, String> settings) {
        List<String> command = new ArrayList<>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        command.add("--enable-native-access=ALL-UNNAMED");
        if (vectors) command.add("--add-modules=jdk.incubator.vector");
        command.addAll(SETTLED_HEAP);
        command.addAll(jvmOptions);
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), Jobs.class.getName()));
        Map<String, String> environment = new HashMap<>(Map.of("CCL4J_BACKEND", "cpu"));
        environment.putAll(settings);
        return new Contender("ccl4j, " + name, command, environment, ranks);
    }
}
