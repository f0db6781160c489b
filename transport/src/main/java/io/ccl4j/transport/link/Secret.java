package io.ccl4j.transport.link;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.transport.Shortages;
import java.security.GeneralSecurityException;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/** The key that a job's ranks share. Only MACs made with it ever leave this class. */
public final class Secret {
    /** Signs everything with zeros, so it agrees with itself and with no real secret. */
    public static final Secret NONE = new Secret(null);

    public static final int MAC_BYTES = 32;

    private static final String ALGORITHM = "HmacSHA256";

    private final @Nullable SecretKeySpec key;

    private Secret(@Nullable SecretKeySpec key) {
        this.key = key;
    }

    public static Secret of(String text) {
        return new Secret(new SecretKeySpec(text.getBytes(UTF_8), ALGORITHM));
    }

    public boolean isSet() {
        return key != null;
    }

    /** A MAC that is good for one purpose only. The purpose holds no zero character. */
    public byte[] sign(String purpose, byte[] message) {
        if (key == null) return new byte[MAC_BYTES];
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(key);
            mac.update((purpose + '\0').getBytes(UTF_8));
            return mac.doFinal(message);
        } catch (GeneralSecurityException | LinkageError e) {
            // The JDK reads its policy files for the first MAC, and throws a LinkageError if it cannot open them.
            throw new IllegalStateException("cannot compute " + ALGORITHM + ": " + Shortages.describe(e), e);
        }
    }
}
