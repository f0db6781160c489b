package io.ccl4j.torch.gloo;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.CclException;
import io.ccl4j.MismatchException;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;

/**
 * Where a peer listens, as it has said in the store.
 *
 * @param sequence the number by which the peer knows this rank's call
 * @param isLazy whether it may call only when it first needs this rank
 */
record Address(InetSocketAddress socket, long sequence, boolean isLazy) {
    private static final short AF_INET = 2;
    private static final short AF_INET6 = 10;
    private static final int LONGEST_HOST_NAME = 255;
    private static final int SOCKADDR_BYTES = 128;
    private static final int ADDRESS_BYTES = SOCKADDR_BYTES + Long.BYTES;

    /** The entry of a rank that knows each caller by its rank. */
    static byte[] encode(InetSocketAddress own, int size) {
        byte[] host = own.getAddress().getHostAddress().getBytes(UTF_8);
        var entry = ByteBuffer.allocate(2 * Long.BYTES + host.length + ADDRESS_BYTES + size * Long.BYTES)
                .order(ByteOrder.LITTLE_ENDIAN);
        entry.putLong(host.length).put(host).putLong(ADDRESS_BYTES);
        int end = entry.position() + SOCKADDR_BYTES;
        entry.putShort(own.getAddress() instanceof Inet4Address ? AF_INET : AF_INET6);
        entry.putShort(Short.reverseBytes((short) own.getPort()));
        if (own.getAddress() instanceof Inet6Address ip) {
            entry.putInt(0).put(ip.getAddress()).putInt(ip.isLinkLocalAddress() ? ip.getScopeId() : 0);
        } else {
            entry.put(own.getAddress().getAddress());
        }
        entry.position(end).putLong(-1);
        for (long caller = 0; caller < size; caller++) entry.putLong(caller);
        return entry.array();
    }

    /** Reads the entry of {@code peer} for {@code rank}, in a group of {@code size}. */
    static Address decode(byte[] bytes, int peer, int rank, int size) {
        var entry = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        try {
            long hostBytes = entry.getLong();
            if (hostBytes < 0 || hostBytes > LONGEST_HOST_NAME) throw unreadable(peer);
            entry.get(new byte[(int) hostBytes]);
            if (entry.getLong() != ADDRESS_BYTES) throw unreadable(peer);
            byte[] sockaddr = new byte[ADDRESS_BYTES];
            entry.get(sockaddr);
            InetSocketAddress socket = decodeSocket(ByteBuffer.wrap(sockaddr).order(ByteOrder.LITTLE_ENDIAN), peer);
            if (!entry.hasRemaining()) return new Address(socket, rank, true);
            if (entry.remaining() == size * Long.BYTES) {
                return new Address(socket, entry.getLong(entry.position() + rank * Long.BYTES), false);
            }
            throw new MismatchException(
                    "the group has %s ranks on rank %s, but %s on rank %s"
                            .formatted(entry.remaining() / Long.BYTES, peer, size, rank),
                    List.of(rank, peer));
        } catch (BufferUnderflowException | UnknownHostException e) {
            throw unreadable(peer);
        }
    }

    private static InetSocketAddress decodeSocket(ByteBuffer sockaddr, int peer) throws UnknownHostException {
        short family = sockaddr.getShort();
        int port = Short.toUnsignedInt(Short.reverseBytes(sockaddr.getShort()));
        if (family != AF_INET && family != AF_INET6) throw unreadable(peer);
        if (family == AF_INET6) sockaddr.getInt();
        byte[] ip = new byte[family == AF_INET ? 4 : 16];
        sockaddr.get(ip);
        int scope = family == AF_INET ? 0 : sockaddr.getInt();
        return new InetSocketAddress(
                scope == 0 ? InetAddress.getByAddress(ip) : Inet6Address.getByAddress(null, ip, scope), port);
    }

    /** The rank with the greater address calls. Gloo compares the ports without turning them from network order. */
    boolean isCalledBy(InetSocketAddress own) {
        int order = Arrays.compareUnsigned(
                own.getAddress().getAddress(), socket.getAddress().getAddress());
        return order != 0
                ? order > 0
                : Character.reverseBytes((char) own.getPort()) > Character.reverseBytes((char) socket.getPort());
    }

    private static CclException unreadable(int peer) {
        return new CclException(
                "the store's entry for rank " + peer + " is not the address of a Gloo rank of PyTorch 2.4 or later",
                List.of(peer),
                null);
    }
}
