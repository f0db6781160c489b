package io.ccl4j.transport.link;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.security.MessageDigest;
import java.util.UUID;

/**
 * The first message on a connection, and the encoding of the handshake that it starts.
 *
 * <pre>
 * client: preamble, job, from, to, nonce
 * server: preamble, challenge
 * client: the route that it proposes (socket or ring), proof
 * server: the route that it takes or a refusal, proof
 * </pre>
 *
 * The preamble is a magic number and the version, and is the same in every version. A proof is a MAC of the speaker's
 * role and all of the above, so it is good on no other connection.
 *
 * @param nonce also names the client's ring, so that the server can remove it if the client dies
 */
record Hello(UUID job, int from, int to, UUID nonce) {
    static final int PREAMBLE_BYTES = 8;
    static final int BYTES = PREAMBLE_BYTES + 40;
    static final int CHALLENGE_BYTES = PREAMBLE_BYTES + 16;
    static final int PROOF_BYTES = 1 + Secret.MAC_BYTES;

    static final byte USE_SOCKET = 1;
    static final byte USE_RING = 2;
    static final byte WRONG_SECRET = 3;
    static final byte UNEXPECTED = 4;

    private static final int MAGIC = 0x63636c34;

    enum Role {
        CLIENT,
        SERVER
    }

    /** Returns the version in a preamble, without consuming any bytes. */
    static int version(ByteBuf in) {
        if (in.getInt(in.readerIndex()) != MAGIC) throw new ProtocolViolation("an unknown handshake");
        return in.getInt(in.readerIndex() + Integer.BYTES);
    }

    static ProtocolViolation otherVersion(int theirs) {
        return new ProtocolViolation(
                "a handshake in protocol version " + theirs + ", but this rank speaks version " + Endpoint.VERSION);
    }

    static Hello read(ByteBuf in) {
        return new Hello(readId(in.skipBytes(PREAMBLE_BYTES)), in.readInt(), in.readInt(), readId(in));
    }

    static UUID readChallenge(ByteBuf in) {
        return readId(in.skipBytes(PREAMBLE_BYTES));
    }

    static ByteBuf preamble() {
        return Unpooled.buffer().writeInt(MAGIC).writeInt(Endpoint.VERSION);
    }

    static ByteBuf challenge(UUID challenge) {
        return write(preamble(), challenge);
    }

    /** Carries no proof, which a stranger could use to guess at the secret. */
    static ByteBuf refusal(byte why) {
        return Unpooled.buffer().writeByte(why).writeZero(Secret.MAC_BYTES);
    }

    ByteBuf encode() {
        return write(write(preamble(), job).writeInt(from).writeInt(to), nonce);
    }

    ByteBuf proof(Secret secret, Role role, UUID challenge, byte route) {
        return Unpooled.buffer().writeByte(route).writeBytes(mac(secret, role, challenge, route));
    }

    /** Reads the MAC that follows a route, and tells whether it is right. */
    boolean isProved(Secret secret, Role role, UUID challenge, byte route, ByteBuf in) {
        return MessageDigest.isEqual(mac(secret, role, challenge, route), bytes(in, Secret.MAC_BYTES));
    }

    private byte[] mac(Secret secret, Role role, UUID challenge, byte route) {
        ByteBuf said = write(encode(), challenge).writeByte(route);
        return secret.sign("link " + role, bytes(said, said.readableBytes()));
    }

    private static byte[] bytes(ByteBuf in, int count) {
        byte[] bytes = new byte[count];
        in.readBytes(bytes);
        return bytes;
    }

    private static UUID readId(ByteBuf in) {
        return new UUID(in.readLong(), in.readLong());
    }

    private static ByteBuf write(ByteBuf out, UUID id) {
        return out.writeLong(id.getMostSignificantBits()).writeLong(id.getLeastSignificantBits());
    }
}
