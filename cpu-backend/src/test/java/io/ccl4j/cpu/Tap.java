package io.ccl4j.cpu;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** A loopback proxy that records what its clients send. A store's client awaits each request, so each is one packet. */
final class Tap implements AutoCloseable {
    private final ServerSocket listener = new ServerSocket(0, 16, InetAddress.ofLiteral("127.0.0.1"));
    private final List<String> packets = new CopyOnWriteArrayList<>();

    Tap(int target) throws IOException {
        Thread.startVirtualThread(() -> {
            try {
                while (true) {
                    Socket client = listener.accept();
                    var server = new Socket(listener.getInetAddress(), target);
                    Thread.startVirtualThread(() -> copy(client, server, true));
                    Thread.startVirtualThread(() -> copy(server, client, false));
                }
            } catch (IOException closed) {
                // The test is over.
            }
        });
    }

    private void copy(Socket from, Socket to, boolean recorded) {
        try (from;
                to) {
            to.setTcpNoDelay(true);
            byte[] buffer = new byte[1 << 16];
            for (int count; (count = from.getInputStream().read(buffer)) > 0; ) {
                if (recorded) packets.add(new String(buffer, 0, count, ISO_8859_1));
                to.getOutputStream().write(buffer, 0, count);
            }
        } catch (IOException closed) {
            // The other direction has ended.
        }
    }

    int port() {
        return listener.getLocalPort();
    }

    List<String> packets() {
        return packets;
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
