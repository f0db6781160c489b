package io.ccl4j.internal.bootstrap;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ccl4j.internal.config.Options;
import io.ccl4j.transport.link.Endpoint;
import io.ccl4j.transport.link.Secret;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A line in the store: {@code ccl4j <version> <MAC> <id> <text>}, in every version. The MAC covers the key too, so a
 * line is good nowhere else.
 *
 * @param id the job's id, or the writer's nonce
 * @param isAuthentic whether its writer has this rank's secret, or like this rank has none
 */
record SignedRecord(int version, boolean hasSecret, boolean isAuthentic, String id, String text) {
    private static final Pattern LINE =
            Pattern.compile("ccl4j (\\d{1,9}) ([0-9a-f]{64}) ([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}) (.*)");

    /** It has a line break on both sides, so that junk next to it does not spoil it. */
    static byte[] write(Secret secret, String key, String id, String text) {
        String mac = HexFormat.of().formatHex(mac(secret, key, Endpoint.VERSION, id, text));
        return ("\nccl4j " + Endpoint.VERSION + " " + mac + " " + id + " " + text + "\n").getBytes(UTF_8);
    }

    /** Empty for junk. */
    static Optional<SignedRecord> read(Secret secret, String key, String line) {
        Matcher parts = LINE.matcher(line);
        if (!parts.matches()) return Optional.empty();
        int version = Integer.parseInt(parts.group(1));
        byte[] mac = HexFormat.of().parseHex(parts.group(2));
        String id = parts.group(3);
        String text = parts.group(4);
        boolean hasSecret = !MessageDigest.isEqual(mac, new byte[Secret.MAC_BYTES]);
        boolean isAuthentic = MessageDigest.isEqual(mac, mac(secret, key, version, id, text));
        return Optional.of(new SignedRecord(version, hasSecret, isAuthentic, id, text));
    }

    private static byte[] mac(Secret secret, String key, int version, String id, String text) {
        return secret.sign("store " + key, (version + " " + id + " " + text).getBytes(UTF_8));
    }

    boolean isValid() {
        return isAuthentic && version == Endpoint.VERSION;
    }

    /** Why this line, from rank {@code writer}, is not valid for rank {@code reader}. */
    String disagreement(int writer, int reader, Secret readers) {
        if (isAuthentic) {
            return "the ranks disagree on ccl4j's protocol version: rank %s has version %s; rank %s has version %s"
                    .formatted(writer, version, reader, Endpoint.VERSION);
        }
        String theirs = hasSecret ? "one" : "none";
        String ours = !readers.isSet() ? "none" : hasSecret ? "another" : "one";
        return "the ranks disagree on %s: rank %s has %s; rank %s has %s"
                .formatted(Options.SECRET, writer, theirs, reader, ours);
    }
}
