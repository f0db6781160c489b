package io.ccl4j.internal.config;

import static io.ccl4j.internal.config.Options.LOCAL_RANK;
import static io.ccl4j.internal.config.Options.LOCAL_SIZE;
import static io.ccl4j.internal.config.Options.MASTER_ADDR;
import static io.ccl4j.internal.config.Options.MASTER_PORT;
import static io.ccl4j.internal.config.Options.MOST_RANKS;
import static io.ccl4j.internal.config.Options.RANK;
import static io.ccl4j.internal.config.Options.SIZE;

import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What a Kubernetes operator tells a pod about its job. Operators count pods, and leave it to a launcher in each pod to
 * start one rank for each device.
 *
 * @param source the variables that gave the count, for messages
 * @param ranksEach the ranks in a pod: a number, or one of torchrun's words such as {@code auto}
 */
public record Pods(
        String source, int count, OptionalInt index, Optional<String> master, int port, Optional<String> ranksEach) {
    private static final String INDEXED_JOB = "JOB_COMPLETION_INDEX";
    private static final String VOLCANO = "VC_TASK_INDEX";

    /** Empty outside such a job, and in a process that the pod's launcher has started. */
    public static Optional<Pods> of(Options settings) {
        if (settings.has("TORCHELASTIC_RUN_ID") || settings.has(Options.EXTERNAL_STORE)) return Optional.empty();
        return kubeflow(settings)
                .or(() -> mindX(settings))
                .or(() -> counted(settings))
                .or(() -> volcano(settings));
    }

    /** Kubeflow's Trainer and PyTorchJob set torchrun's options as variables. */
    private static Optional<Pods> kubeflow(Options settings) {
        String nodes = "PET_NNODES";
        Optional<String> text = settings.get(nodes);
        if (text.isEmpty()) return Optional.empty();
        if (!text.get().matches("([1-9]\\d{0,4})(:\\1)?")) {
            throw settings.invalid(nodes, "one number of hosts (for a range, start the ranks with torchrun)");
        }
        int count = Integer.parseInt(text.get().replaceFirst(":.*", ""));
        return Optional.of(new Pods(
                settings.quote(nodes),
                count,
                first(settings, 0, count - 1, "PET_NODE_RANK", RANK, INDEXED_JOB),
                settings.get("PET_MASTER_ADDR").or(() -> settings.get(MASTER_ADDR)),
                first(settings, 1, 65_535, "PET_MASTER_PORT", MASTER_PORT).orElse(Options.USUAL_PORT),
                settings.get("PET_NPROC_PER_NODE")));
    }

    /** MindX lists a pod's local ranks in LOCAL_RANK. Its RANK counts pods, but its WORLD_SIZE counts devices. */
    private static Optional<Pods> mindX(Options settings) {
        if (!Stream.of(RANK, SIZE, LOCAL_RANK, LOCAL_SIZE, MASTER_ADDR).allMatch(settings::has))
            return Optional.empty();
        int each = settings.number(LOCAL_SIZE, 1, MOST_RANKS).orElseThrow();
        List<String> all = IntStream.range(0, each).mapToObj(String::valueOf).toList();
        if (!settings.get(LOCAL_RANK).orElseThrow().equals(String.join(",", all))) return Optional.empty();
        int size = settings.number(SIZE, 1, MOST_RANKS).orElseThrow();
        if (size % each != 0) throw settings.invalid(SIZE, "a multiple of " + settings.quote(LOCAL_SIZE));
        return Optional.of(new Pods(
                settings.quote(SIZE) + " and " + settings.quote(LOCAL_SIZE),
                size / each,
                settings.number(RANK, 0, size / each - 1),
                settings.get(MASTER_ADDR),
                port(settings),
                Optional.of(String.valueOf(each))));
    }

    /**
     * Volcano's pytorch plugin, an older PyTorchJob and an indexed job number the pods as if they were ranks. Outside a
     * pod, the same variables are more likely left over in a shell.
     */
    private static Optional<Pods> counted(Options settings) {
        boolean isPod = settings.isInPod() || settings.has(VOLCANO) || settings.has(INDEXED_JOB);
        boolean isNumbered = settings.has(RANK) || settings.has(INDEXED_JOB);
        if (!isPod || !isNumbered || !settings.has(SIZE) || !settings.has(MASTER_ADDR) || settings.has(LOCAL_RANK)) {
            return Optional.empty();
        }
        int count = settings.number(SIZE, 1, MOST_RANKS).orElseThrow();
        return Optional.of(new Pods(
                settings.quote(SIZE),
                count,
                first(settings, 0, count - 1, RANK, INDEXED_JOB),
                settings.get(MASTER_ADDR),
                port(settings),
                Optional.empty()));
    }

    /**
     * Volcano's env and svc plugins list the hosts of each task, and number a pod within its task. A task called master
     * comes first, and the others follow by name.
     */
    private static Optional<Pods> volcano(Options settings) {
        if (!settings.has(VOLCANO)) return Optional.empty();
        List<String> tasks = settings.names().stream()
                .filter(name -> name.matches("VC_\\w+_HOSTS") && settings.has(name))
                .sorted()
                .sorted((a, b) -> Boolean.compare(b.equals("VC_MASTER_HOSTS"), a.equals("VC_MASTER_HOSTS")))
                .toList();
        if (tasks.isEmpty()) return Optional.empty();
        List<String> hosts = tasks.stream()
                .flatMap(task -> Stream.of(settings.get(task).orElseThrow().split(",", -1)))
                .map(String::strip)
                .toList();
        String own = settings.get("HOSTNAME").orElse("") + ".";
        OptionalInt index = tasks.size() == 1
                ? settings.number(VOLCANO, 0, hosts.size() - 1)
                : IntStream.range(0, hosts.size())
                        .filter(i -> (hosts.get(i) + ".").startsWith(own))
                        .findFirst();
        return Optional.of(new Pods(
                String.join(" and ", tasks),
                hosts.size(),
                index,
                settings.get(MASTER_ADDR).or(() -> Optional.of(hosts.getFirst())),
                port(settings),
                Optional.empty()));
    }

    private static int port(Options settings) {
        return settings.number(MASTER_PORT, 1, 65_535).orElse(Options.USUAL_PORT);
    }

    private static OptionalInt first(Options settings, int least, int most, String... names) {
        for (String name : names) {
            if (settings.has(name)) return settings.number(name, least, most);
        }
        return OptionalInt.empty();
    }
}
