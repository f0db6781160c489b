package io.ccl4j.transport.link;

import static io.ccl4j.transport.link.Requests.finish;

import io.ccl4j.transport.store.StoreClient;
import io.ccl4j.transport.store.StoreServer;
import io.netty.util.internal.logging.InternalLogger;
import io.netty.util.internal.logging.InternalLoggerFactory;
import java.io.FileInputStream;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;

/** The programs that {@link ShortageTest} runs. Each uses up one resource, and prints what the transport then says. */
final class ShortageScenarios {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
    private static final Duration MINUTE = Duration.ofMinutes(1);

    private ShortageScenarios() {}

    static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "descriptors" -> descriptors();
            case "heap" -> heap();
            case "direct" -> direct();
            case "throwing" -> throwing();
            default -> throw new IllegalArgumentException(args[0]);
        }
    }

    private static void descriptors() throws Exception {
        loadClasses();
        var ranks = new Ranks(6, null);
        List<LinkGroup> group = ranks.establish(0);
        var server = StoreServer.bind(new InetSocketAddress(LOOPBACK, 0), MINUTE);
        var client =
                StoreClient.connect(LOOPBACK.getHostAddress(), server.address().getPort(), MINUTE);
        var waiting = SocketChannel.open();
        transfer(group, 4, 5);

        // Rank 0 can accept rank 1's connection, but cannot open its own.
        List<FileInputStream> files = new ArrayList<>();
        useUpDescriptors(files);
        release(files, 2);
        finish(send(group.get(1), 0, 1));
        Request peer = receive(group.get(1), 0);
        print("connect", send(group.get(0), 1, 1));
        print("peer", peer);

        // Rank 0 cannot connect to rank 5, which connects only later.
        useUpDescriptors(files);
        finish(send(group.get(0), 5, 1));
        release(files, files.size());
        print("late peer", receive(group.get(5), 0));

        // Rank 2 has connected to rank 3, and cannot accept the connection in the other direction.
        finish(send(group.get(2), 3, 1));
        useUpDescriptors(files);
        release(files, 1);
        send(group.get(3), 2, 1);
        print("accept", receive(group.get(2), 3));

        useUpDescriptors(files);
        print("endpoint", () -> new Endpoint(LOOPBACK, UUID.randomUUID(), Secret.NONE, 0, 1, null));
        print("store server", () -> StoreServer.bind(new InetSocketAddress(LOOPBACK, 0), MINUTE));
        print(
                "store client",
                () -> StoreClient.connect(
                        LOOPBACK.getHostAddress(), server.address().getPort(), MINUTE));
        useUpDescriptors(files);
        waiting.connect(server.address());
        print("store accept", () -> client.get("absent", MINUTE));

        release(files, files.size());
        transfer(group, 2, 4);
        print("afterwards", transfer(group, 0, 2));
    }

    /** Loading a class from a folder takes a descriptor, unlike loading it from a jar that is already open. */
    private static void loadClasses() throws Exception {
        for (Class<?> known : List.of(Endpoint.class, ShortageScenarios.class)) {
            Path root = Path.of(
                    known.getProtectionDomain().getCodeSource().getLocation().toURI());
            if (!Files.isDirectory(root)) continue;
            try (var files = Files.walk(root.resolve("io"))) {
                for (Path file : files.filter(Files::isRegularFile).toList()) {
                    String name = root.relativize(file)
                            .toString()
                            .replace(".class", "")
                            .replace('/', '.');
                    Class.forName(name, false, known.getClassLoader());
                }
            }
        }
    }

    /** Goes on for a moment, since the event loops release the descriptors of closed sockets a little later. */
    private static void useUpDescriptors(List<FileInputStream> files) throws InterruptedException {
        for (int refusals = 0; refusals < 20; ) {
            try {
                files.add(new FileInputStream("/dev/null"));
                refusals = 0;
            } catch (IOException full) {
                refusals++;
                Thread.sleep(10);
            }
        }
    }

    private static void release(List<FileInputStream> files, int count) throws IOException {
        for (int i = 0; i < count; i++) files.removeLast().close();
    }

    private static void heap() throws IOException {
        var ranks = new Ranks(10, null);
        List<LinkGroup> group = ranks.establish(0);
        flood(group, 64 << 10, 56);
        flood(group, 8, 20_000);
        try (Arena arena = Arena.ofShared()) {
            Requests.send(group.get(1), 0, 1, 0, arena.allocate(32 << 20));
            print("huge", Requests.receiveBytes(group.get(0), 1, 1, 0, 32 << 20));
        }
        print("afterwards", transfer(group, 1, 0));
    }

    /** Every other rank sends to rank 0, which receives only after the last send. */
    private static void flood(List<LinkGroup> group, int size, int count) {
        long[] values = new long[size / Long.BYTES];
        MemorySegment memory = MemorySegment.ofArray(values);
        for (int from = 1; from < group.size(); from++) {
            for (int i = 0; i < count; i++) {
                values[values.length - 1] = (long) from * count + i;
                finish(Requests.send(group.get(from), 0, 0, 0, memory));
            }
        }
        int wrong = 0;
        for (int from = 1; from < group.size(); from++) {
            for (int i = 0; i < count; i++) {
                finish(Requests.receive(group.get(0), from, 0, 0, memory));
                if (values[values.length - 1] != (long) from * count + i) wrong++;
            }
        }
        IO.println("flood of " + size + " bytes: " + wrong + " wrong");
    }

    private static void direct() throws IOException {
        List<LinkGroup> group = new Ranks(2, null).establish(0);
        transfer(group, 0, 1);
        List<ByteBuffer> held = new ArrayList<>();
        try {
            while (held.size() < 1024) held.add(ByteBuffer.allocateDirect(16 << 10));
        } catch (OutOfMemoryError full) {
            print("send", send(group.get(0), 1, 60_000));
        }
        IO.println("held " + held.size() + " buffers");
    }

    private static void throwing() throws IOException {
        var logged = new AtomicBoolean();
        InternalLoggerFactory.setDefaultFactory(new InternalLoggerFactory() {
            @Override
            protected InternalLogger newInstance(String name) {
                Class<?>[] type = {InternalLogger.class};
                return (InternalLogger) Proxy.newProxyInstance(type[0].getClassLoader(), type, (_, method, _) -> {
                    if (!method.getName().equals("warn"))
                        return method.getName().startsWith("is") ? false : null;
                    logged.set(true);
                    throw new AssertionError("from the logger");
                });
            }
        });
        var ranks = new Ranks(2, null);
        ranks.get(0).watch(1, 1, () -> {
            throw new AssertionError("from the callback");
        });
        ranks.get(1).watch(1, 0, () -> {}).close();
        Requests.await(logged::get);
        IO.println("logged: " + logged);

        ranks.get(0).open(2, new int[] {0, 1}, (_, _) -> {
            throw new AssertionError("from the responder");
        });
        ranks.open(1, 2).ask(0, LinkGroup.PROGRESS);
        print("afterwards", transfer(ranks.establish(0), 0, 1));
    }

    private static Request send(LinkGroup group, int to, int size) {
        return Requests.send(group, to, 0, 0, MemorySegment.ofArray(new byte[size]));
    }

    private static Request receive(LinkGroup group, int from) {
        return Requests.receiveBytes(group, from, 0, 0, 8);
    }

    /** Sends a message each way, and returns the last receive. */
    private static Request transfer(List<LinkGroup> group, int from, int to) {
        finish(send(group.get(from), to, 1));
        finish(receive(group.get(to), from));
        finish(send(group.get(to), from, 1));
        return finish(receive(group.get(from), to));
    }

    private static void print(String what, Request request) {
        IO.println(what + ": "
                + switch (finish(request).failure()) {
                    case null -> "succeeded";
                    case Failure.Local local -> "Local: " + local.reason();
                    case Failure.Lost lost -> "Lost: " + lost.reason();
                    case Failure other -> other.toString();
                });
    }

    private static void print(String what, Callable<?> attempt) throws Exception {
        try {
            attempt.call();
            IO.println(what + ": succeeded");
        } catch (IOException e) {
            IO.println(what + ": " + e.getClass().getSimpleName() + ": " + e.getMessage());
        }
    }
}
