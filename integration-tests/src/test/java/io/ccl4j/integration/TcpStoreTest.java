package io.ccl4j.integration;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.ccl4j.ProcessGroup;
import io.ccl4j.Store;
import io.ccl4j.Tensor;
import io.ccl4j.integration.Ccl4j.Running;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;

/** Our client against PyTorch's real TCPStore, and its client against our server. Its end is {@code tcp_store.py}. */
@Tag("slow")
@Execution(CONCURRENT)
class TcpStoreTest {
    @Test
    void eitherEndOfAStoreMayBePyTorch(@TempDir Path folder) throws IOException {
        try (Host host = Host.alone(folder, "node1")) {
            Path script = Path.of("target", "test-classes", "tcp_store.py").toAbsolutePath();
            Running python = host.start("GLOO_SOCKET_IFNAME=lo", Tools.program("python"), script);
            Running java = host.start(Host.java(JvmEnd.class));
            python.await().succeeded();
            assertThat(java.await().succeeded().output().lines())
                    .containsSubsequence(
                            "ranks that met on PyTorch's store: 3 3",
                            "get: from PyTorch",
                            "add: 42",
                            "compareSet: first first",
                            "check: true false",
                            "await: false",
                            "delete: true false",
                            "PyTorch wrote: -12 first 12",
                            "Gloo's ranks that met on our store: [3, 3]");
        }
    }

    static final class JvmEnd {
        public static void main(String[] arguments) {
            try (Store ours = Store.host("127.0.0.1", 29401);
                    Store theirs = Store.connect("127.0.0.1", 29400)) {
                ours.set("greeting", bytes("from the JVM"));
                var other = CompletableFuture.supplyAsync(() -> sum(1), Thread.ofPlatform()::start);
                IO.println("ranks that met on PyTorch's store: " + sum(0) + " " + other.join());
                call(theirs);
                String sums = text(ours.get("sums"));
                IO.println("PyTorch wrote: " + text(ours.get("counter")) + " " + text(ours.get("owner")) + " "
                        + text(ours.get("a")));
                IO.println("Gloo's ranks that met on our store: " + sums);
            }
        }

        private static int sum(int rank) {
            try (ProcessGroup world = ProcessGroup.builder()
                            .backend("cpu")
                            .rank(rank)
                            .size(2)
                            .master("127.0.0.1", 29400)
                            .option("CCL4J_EXTERNAL_STORE", 1)
                            .init();
                    Tensor tensor = world.device().tensor(new int[] {rank + 1})) {
                world.allReduce(tensor);
                return tensor.toIntArray()[0];
            }
        }

        private static void call(Store store) {
            IO.println("get: " + text(store.get("greeting")));
            store.get("counter");
            IO.println("add: " + store.add("counter", 2));
            IO.println("compareSet: " + text(store.compareSet("owner", bytes(""), bytes("first"))) + " "
                    + text(store.compareSet("owner", bytes("other"), bytes("second"))));
            IO.println("check: " + store.check("greeting", "owner") + " " + store.check("owner", "absent"));
            IO.println("await: " + store.await(Duration.ofMillis(100), "absent"));
            IO.println("delete: " + store.delete("greeting") + " " + store.delete("greeting"));
            store.append("log", bytes("one"));
            store.append("log", bytes(",two"));
            byte[] large = new byte[1 << 20];
            for (int i = 0; i < large.length; i++) large[i] = (byte) i;
            store.set("large", large);
        }

        private static byte[] bytes(String text) {
            return text.getBytes(UTF_8);
        }

        private static String text(byte[] bytes) {
            return new String(bytes, UTF_8);
        }
    }
}
