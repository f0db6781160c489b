package io.ccl4j.transport.link;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.transport.Shortages;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The key that a job's ranks share. Only MACs made with it ever leave this class. */
public final class Secret {
    /** Signs everything with zeros, so it agrees with itself and with no real secret. */
    public static final Secret NONE = new Secret(null);

    public static final int MAC_BYTES = 32;

    private static final int BLOCK_BYTES = 64;
    private static final int INNER_PAD = 0x36;
    private static final int OUTER_PAD = 0x5c;

    /** Of one block. */
    private final byte @Nullable [] key;

    private Secret(byte @Nullable [] key) {
        this.key = key;
    }

    public static Secret of(String text) {
        byte[] bytes = text.getBytes(UTF_8);
        return new Secret(Arrays.copyOf(bytes.length > BLOCK_BYTES ? sha256().digest(bytes) : bytes, BLOCK_BYTES));
    }

    public boolean isSet() {
        return key != null;
    }

    /**
     * An HMAC-SHA256 that is good for one purpose only. The purpose holds no zero character. It is built from the
     * digest, because {@code javax.crypto.Mac} would load further providers and read policy files at every start.
     */
    public byte[] sign(String purpose, byte[] message) {
        if (key == null) return new byte[MAC_BYTES];
        MessageDigest digest = sha256();
        digest.update(padded(key, INNER_PAD));
        digest.update((purpose + '\0').getBytes(UTF_8));
        byte[] inner = digest.digest(message);
        digest.update(padded(key, OUTER_PAD));
        return digest.digest(inner);
    }

    private static byte[] padded(byte[] key, int pad) {
        byte[] block = new byte[BLOCK_BYTES];
        for (int i = 0; i < block.length; i++) block[i] = (byte) (key[i] ^ pad);
        return block;
    }

    private static MessageDigest sha256() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (GeneralSecurityException | LinkageError | InternalError e) {
            // The JDK reads its settings for the first digest, and throws an error if it cannot open them.
            throw new IllegalStateException("cannot compute SHA-256: " + Shortages.describe(e), e);
        }
    }
}
