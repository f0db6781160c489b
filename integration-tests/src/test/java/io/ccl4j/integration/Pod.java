package io.ccl4j.integration;

import static org.assertj.core.api.Assertions.assertThat;

import com.github.dockerjava.api.DockerClient;
import com.github.dockerjava.api.command.CreateContainerCmd;
import com.github.dockerjava.api.model.HostConfig;
import io.ccl4j.integration.Ccl4j.Ended;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.testcontainers.containers.Container.ExecResult;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.startupcheck.StartupCheckStrategy;
import org.testcontainers.utility.MountableFile;

/**
 * A job with one rank in each container. As in Kubernetes, an idle container holds the loopback-only network and the
 * {@code /dev/shm} that they share, so that any rank may die.
 */
final class Pod implements AutoCloseable {
    private static final Duration LIMIT = Duration.ofMinutes(10);

    /** What the ranks have at {@code /dev/shm}. */
    enum SharedMemory {
        /** One for all, of Docker's default size. */
        COMMON,
        PRIVATE,
        NONE
    }

    private final String backend;
    private final int size;
    private final SharedMemory memory;
    private final boolean onNpus;
    private final String image;
    private final GenericContainer<?> holder;
    private final List<GenericContainer<?>> ranks = new ArrayList<>();

    /** The hccl backend gets the host's NPUs if there are enough, and otherwise the emulator. */
    Pod(String backend, int size, SharedMemory memory) throws IOException {
        this.backend = backend;
        this.size = size;
        this.memory = memory;
        onNpus = backend.equals("hccl")
                && Images.STAND_IN.isEmpty()
                && Npus.OF_THIS_HOST.devices().size() >= size;
        image = Images.of(onNpus ? "cann" : "emulator");
        holder = container(image, "sleep", "infinity")
                .withCreateContainerCmdModifier(create -> create.getHostConfig().withIpcMode("shareable"));
        holder.start();
    }

    /** A container with no network, which counts as started even if it has already ended. */
    static GenericContainer<?> container(String image, String... command) {
        var container = new GenericContainer<>(image);
        container.withImagePullPolicy(_ -> false).withNetworkMode("none").withCommand(command);
        container.withStartupCheckStrategy(new StartupCheckStrategy() {
            @Override
            public StartupStatus checkStartupState(DockerClient client, String id) {
                return StartupStatus.SUCCESSFUL;
            }
        });
        return container;
    }

    static Ended await(GenericContainer<?> container) {
        int status = container
                .getDockerClient()
                .waitContainerCmd(container.getContainerId())
                .start()
                .awaitStatusCode(LIMIT.toSeconds(), TimeUnit.SECONDS);
        return new Ended(status, container.getLogs());
    }

    /** The backend's name, as the conformance report gives it. */
    String label() {
        return onNpus || backend.equals("cpu") ? backend : backend + " (emulated)";
    }

    /** Starts every rank. The program sees ccl4j and the test classes. */
    void start(String program, String... arguments) throws IOException {
        List<String> command = new ArrayList<>(List.of("java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"));
        command.addAll(List.of("--enable-native-access=ALL-UNNAMED", "-cp", "/opt/ccl4j/lib/ccl4j-all.jar:/tests"));
        command.add(program);
        command.addAll(List.of(arguments));
        String probe = ContainerRank.class.getName().replace('.', '/') + ".class";
        // Ranks on NPUs are in the host's network, where a fixed port might be taken.
        int port = Crew.freePort();
        for (int rank = 0; rank < size; rank++) {
            GenericContainer<?> container = container(image, command.toArray(String[]::new))
                    .withNetworkMode(onNpus ? "host" : "container:" + holder.getContainerId())
                    .withCopyFileToContainer(MountableFile.forClasspathResource(probe, 0644), "/tests/" + probe)
                    .withEnv("CCL4J_BACKEND", backend)
                    .withEnv("CCL4J_EMULATOR_LOG", "/tmp/emulator.log")
                    .withEnv("HCCL_WHITELIST_DISABLE", "1")
                    .withEnv("RANK", String.valueOf(rank))
                    .withEnv("WORLD_SIZE", String.valueOf(size))
                    .withEnv("MASTER_ADDR", "127.0.0.1")
                    .withEnv("MASTER_PORT", String.valueOf(port));
            int index = rank;
            if (onNpus) container.withEnv("CCL4J_DEVICE", "0");
            ranks.add(container.withCreateContainerCmdModifier(create -> isolate(create, index)));
            container.start();
        }
    }

    private void isolate(CreateContainerCmd create, int rank) {
        HostConfig host = create.getHostConfig();
        host.withIpcMode(
                switch (memory) {
                    case COMMON -> "container:" + holder.getContainerId();
                    case PRIVATE -> "private";
                    case NONE -> "none";
                });
        if (onNpus) Npus.OF_THIS_HOST.passThrough(rank, host);
    }

    /** Runs a line of shell beside the ranks, and returns what it printed. */
    String shell(String line) throws IOException, InterruptedException {
        ExecResult result = holder.execInContainer("sh", "-c", line);
        assertThat(result.getExitCode()).as(result.getStderr()).isZero();
        return result.getStdout().strip();
    }

    void awaitOutput(int rank, String text) throws InterruptedException {
        GenericContainer<?> container = ranks.get(rank);
        long deadline = System.nanoTime() + LIMIT.toNanos();
        while (container.isRunning()
                && System.nanoTime() - deadline < 0
                && !container.getLogs().contains(text)) {
            Thread.sleep(200);
        }
        assertThat(container.getLogs()).contains(text);
    }

    void kill(int rank) {
        holder.getDockerClient()
                .killContainerCmd(ranks.get(rank).getContainerId())
                .exec();
    }

    Ended await(int rank) {
        return await(ranks.get(rank));
    }

    @Override
    public void close() {
        ranks.forEach(GenericContainer::stop);
        holder.stop();
    }
}
