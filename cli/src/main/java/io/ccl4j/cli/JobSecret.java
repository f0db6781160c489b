package io.ccl4j.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.Optional;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The job's secret. Ranks get it in their environment, because other users can read a command line. */
final class JobSecret {
    static final String VARIABLE = "CCL4J_SECRET";

    private static final String ALGORITHM = "HmacSHA256";

    private JobSecret() {}

    static Optional<String> given() {
        return Optional.ofNullable(System.getenv(VARIABLE)).filter(text -> !text.isBlank());
    }

    static String random() {
        byte[] random = new byte[32];
        new SecureRandom().nextBytes(random);
        return HexFormat.of().formatHex(random);
    }

    /** A MAC under the given secret, which is "none" if there is no secret. */
    static String sign(String text) {
        Optional<String> secret = given();
        if (secret.isEmpty()) return "none";
        try {
            Mac mac = Mac.getInstance(ALGORITHM);
            mac.init(new SecretKeySpec(secret.get().strip().getBytes(UTF_8), ALGORITHM));
            return HexFormat.of().formatHex(mac.doFinal(("launcher " + text).getBytes(UTF_8)));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("every JVM has " + ALGORITHM, e);
        }
    }
}
