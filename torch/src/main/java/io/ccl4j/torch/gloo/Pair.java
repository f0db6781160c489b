package io.ccl4j.torch.gloo;

import io.ccl4j.PeerLostException;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.channels.ByteChannel;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The connection to one peer. Frames wait in the writer until there is a socket, as a lazy peer calls late. */
final class Pair {
    final FrameWriter writer = new FrameWriter();
    private final FrameReader reader;
    private final int peer;
    private @Nullable ByteChannel socket;
    private boolean isWritable = true;

    /** Why nothing more will come from the peer. */
    private @Nullable String loss;

    Pair(int peer, FrameReader.Handler handler) {
        this.peer = peer;
        reader = new FrameReader(handler);
    }

    /** Returns false if the pair has had a connection already. */
    boolean attach(ByteChannel connected) {
        if (socket != null || loss != null) return false;
        socket = connected;
        return true;
    }

    boolean isConnected() {
        return socket != null;
    }

    boolean isLost() {
        return loss != null;
    }

    void lose(String reason) {
        if (loss == null) loss = reason;
    }

    void requireNotLost() {
        if (loss != null) throw new PeerLostException("rank " + peer + " " + loss, List.of(peer));
    }

    /** Moves bytes both ways, and tells whether there were any. */
    boolean pump() {
        ByteChannel open = socket;
        if (open == null || loss != null) return false;
        boolean wrote = write(open);
        if (!read(open)) return wrote;
        write(open);
        return true;
    }

    /** A peer that has gone may have sent its last payload first, so only reading decides that it is lost. */
    private boolean write(ByteChannel open) {
        try {
            return isWritable && writer.write(open);
        } catch (IOException gone) {
            isWritable = false;
            return false;
        }
    }

    private boolean read(ByteChannel open) {
        try {
            return reader.read(open);
        } catch (ProtocolException e) {
            lose("does not speak Gloo's protocol: " + e.getMessage());
        } catch (IOException gone) {
            lose("has closed its connection, so it has exited, failed or destroyed the group");
        }
        return false;
    }
}
