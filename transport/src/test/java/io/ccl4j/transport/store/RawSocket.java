package io.ccl4j.transport.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.time.Duration;
import java.util.HexFormat;

/** Either end of a store connection as a plain socket, driven in hex, without the code under test. */
final class RawSocket implements AutoCloseable {
    static final InetSocketAddress ANY_PORT = new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0);
    static final Duration TRANSFER_TIMEOUT = Duration.ofMinutes(1);
    static final String VALIDATE = "00 cef7853c";

    final Socket socket;

    RawSocket(Socket socket) throws IOException {
        this.socket = socket;
        socket.setSoTimeout(20_000);
        socket.setTcpNoDelay(true);
    }

    static RawSocket to(InetSocketAddress server) throws IOException {
        return new RawSocket(new Socket(server.getAddress(), server.getPort()));
    }

    static String i64(long value) {
        return HexFormat.of().toHexDigits(Long.reverseBytes(value));
    }

    /** Encodes a key or a value. */
    static String text(String text) {
        byte[] bytes = text.getBytes(UTF_8);
        return i64(bytes.length) + HexFormat.of().formatHex(bytes);
    }

    static byte[] parse(String... hex) {
        return HexFormat.of().parseHex(String.join("", hex).replace(" ", ""));
    }

    RawSocket send(String... hex) throws IOException {
        return send(parse(hex));
    }

    RawSocket send(byte[] bytes) throws IOException {
        socket.getOutputStream().write(bytes);
        return this;
    }

    byte[] read(int length) throws IOException {
        return socket.getInputStream().readNBytes(length);
    }

    RawSocket expect(String... hex) throws IOException {
        byte[] expected = parse(hex);
        assertThat(HexFormat.of().formatHex(read(expected.length)))
                .isEqualTo(HexFormat.of().formatHex(expected));
        return this;
    }

    /** Shows that the server has handled everything sent so far, and has had nothing more to say. */
    RawSocket expectSilence() throws IOException {
        return send("0d aabbccdd").expect("aabbccdd");
    }

    /** Reads the request by which a client asks for an echo, and returns its value. */
    byte[] readNonce() throws IOException {
        byte[] nonce = expect("02", text("?"), i64(4)).read(4);
        expect(text(""));
        return nonce;
    }

    /** Plays the server's part in the handshake, which has no ping, since PyTorch 2.4 knows none. */
    RawSocket echoNonce() throws IOException {
        byte[] nonce = readNonce();
        return send(i64(4)).send(nonce);
    }

    void expectHangUp() throws IOException {
        try {
            assertThat(socket.getInputStream().read()).isEqualTo(-1);
        } catch (SocketException e) {
            assertThat(e).hasMessageContaining("reset");
        }
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
