package io.ccl4j.integration;

import io.ccl4j.integration.Ccl4j.Running;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/**
 * A stand-in for a machine, made of namespaces: its own network, name, boot id and {@code /dev/shm}. It reaches nothing
 * but itself and a {@linkplain #neighbour neighbour}, so programs that listen on all addresses may run in it.
 */
final class Host implements AutoCloseable {
    private static final Duration LIMIT = Duration.ofMinutes(4);
    private static final String PATH = System.getenv("PATH") + ":/usr/sbin:/sbin";

    /** Holds the namespaces for as long as its input is open, so they end with this JVM. */
    private static final String SET_UP = """
        ip link set lo up
        echo "$0" > /proc/sys/kernel/hostname
        mount -t tmpfs tmpfs /dev/shm
        mount --bind "$0.boot" /proc/sys/kernel/random/boot_id
        mount --bind "$0.hosts" /etc/hosts
        echo ready
        exec cat
        """;

    private final Path folder;
    private final String name;
    private final Process holder;
    private final List<Running> started = new ArrayList<>();

    private Host(Path folder, String name, List<String> entry) throws IOException {
        this.folder = folder;
        this.name = name;
        Files.writeString(folder.resolve(name + ".boot"), UUID.randomUUID() + "\n");
        knowNames("127.0.1.1 " + name);
        List<String> command = new ArrayList<>(entry);
        command.addAll(List.of("--net", "--uts", "--mount", "sh", "-ec", SET_UP, name));
        holder = builder(command).start();
        String answer = holder.inputReader().readLine();
        Tools.require("ready".equals(answer), "user namespaces, and the packages util-linux and iproute2: " + answer);
    }

    /** A host with nothing but loopback, where its name stands for 127.0.1.1 as on Debian. */
    static Host alone(Path folder, String name) throws IOException {
        return new Host(folder, name, List.of("env", "unshare", "--map-root-user"));
    }

    /** A second host, with a cable between their {@code eth0}. This one becomes 10.0.0.1 and the new one 10.0.0.2. */
    Host neighbour(String otherName) throws IOException {
        var other = new Host(folder, otherName, inside(List.of("unshare")));
        cable(other, "eth0", "10.0.0");
        for (Host host : List.of(this, other)) host.knowNames("10.0.0.1 " + name, "10.0.0.2 " + otherName);
        return other;
    }

    /** Lays a cable between two new interfaces. On the {@code network}, this host ends in 1 and the other in 2. */
    void cable(Host other, String device, String network) throws IOException {
        shell("ip link add %1$s type veth peer name %1$s netns %2$d".formatted(device, other.holder.pid()));
        String up = "ip address add %2$s.%3$d/24 dev %1$s && ip link set %1$s up";
        shell(up.formatted(device, network, 1));
        other.shell(up.formatted(device, network, 2));
        // The kernel marks an interface as running a moment after both its ends are up.
        for (Host host : List.of(this, other)) {
            host.shell("until ip link show " + device + " | grep -q 'state UP'; do sleep 0.02; done");
        }
    }

    /** Waits until at least {@code count} sockets listen on a port, and returns their addresses. */
    List<String> awaitListening(int port, int count) throws IOException {
        String list = "ss -Hltn sport = :" + port;
        return start("sh", "-c", "until [ $(%1$s | wc -l) -ge %2$d ]; do sleep 0.1; done; %1$s".formatted(list, count))
                .await()
                .succeeded()
                .output()
                .lines()
                .map(line -> line.split(" +", -1)[3].replace(":" + port, ""))
                .toList();
    }

    /** Waits until a process that goes on running has printed some text. */
    static void awaitOutput(Running running, String text) {
        long deadline = System.nanoTime() + LIMIT.toNanos();
        while (true) {
            boolean isOver = !running.process().isAlive() || System.nanoTime() - deadline > 0;
            if (running.output().contains(text)) return;
            if (isOver) throw new AssertionError("no \"" + text + "\" in:\n" + running.output());
            Worker.pause(Duration.ofMillis(50));
        }
    }

    /** Rewrites this host's {@code /etc/hosts}. */
    void knowNames(String... lines) throws IOException {
        Files.writeString(folder.resolve(name + ".hosts"), "127.0.0.1 localhost\n" + String.join("\n", lines) + "\n");
    }

    /**
     * Starts words and lists of words as one command, which may begin with {@code NAME=value}. It inherits no settings.
     */
    Running start(Object... words) throws IOException {
        List<String> command = new ArrayList<>(List.of("env"));
        for (Object word : words) {
            if (word instanceof List<?> list) list.forEach(item -> command.add(item.toString()));
            else command.add(word.toString());
        }
        Path log = Files.createTempFile(folder, name, ".log");
        Process process = builder(inside(command)).redirectOutput(log.toFile()).start();
        process.getOutputStream().close();
        started.add(new Running(process, log, LIMIT));
        return started.getLast();
    }

    /** The command that runs a test class beside the all-in-one JAR. */
    static List<String> java(Class<?> program) {
        return List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                Path.of("target", "test-classes").toAbsolutePath()
                        + File.pathSeparator
                        + System.getProperty("ccl4j.all.jar"),
                program.getName());
    }

    void shell(String script) throws IOException {
        start("sh", "-c", script).await().succeeded();
    }

    private List<String> inside(List<String> command) {
        List<String> all = new ArrayList<>(List.of("nsenter", "--target", String.valueOf(holder.pid())));
        all.addAll(List.of("--user", "--preserve-credentials", "--net", "--uts", "--mount", "--wd"));
        all.addAll(command);
        return all;
    }

    private ProcessBuilder builder(List<String> command) {
        var builder = new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true);
        builder.environment().clear();
        builder.environment().put("PATH", PATH);
        builder.environment().put("HOME", folder.toString());
        builder.environment().put("TMPDIR", folder.toString());
        return builder;
    }

    @Override
    public void close() {
        started.forEach(Running::close);
        holder.destroyForcibly();
    }
}
