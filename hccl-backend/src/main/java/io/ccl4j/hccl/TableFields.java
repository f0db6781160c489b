package io.ccl4j.hccl;

import java.net.InetAddress;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Reads, checks and cleans the fields that the forms of {@link RankTable} have in common. */
final class TableFields {
    static final String LOOPBACK = "127.0.0.1";
    static final int MAX_PORT = 65_535;
    static final String IP_ADDRESS = "((0|[1-9]\\d*)\\.){3}(0|[1-9]\\d*)|\\p{XDigit}*:[\\p{XDigit}:.]+";

    private static final int MAX_SERVER_ID_BYTES = 64;

    private TableFields() {}

    static String serverId(JsonField id) {
        if (id.text().getBytes(StandardCharsets.UTF_8).length <= MAX_SERVER_ID_BYTES) return id.text();
        throw id.mustBe("at most " + MAX_SERVER_ID_BYTES + " bytes long");
    }

    /** A count may be left out, but must not be wrong. */
    static void checkCount(JsonField count, int actual, String counted) {
        if (count.isPresent() && count.wholeNumber(0, Integer.MAX_VALUE) != actual) {
            throw count.wrong("but " + counted + " has " + actual);
        }
    }

    /** {@code spanned} names what the devices' own NICs must connect. */
    static void requireDeviceIp(JsonField ip, String spanned) {
        if (ip.isPresent()) return;
        throw ip.wrong("but a table with several " + spanned + " needs it; see /etc/hccn.conf on that host");
    }

    /** Reads and cleans an optional field of addresses. A device with several NICs has commas between them. */
    static List<InetAddress> addresses(JsonField owner, String key) {
        JsonField field = owner.get(key);
        var texts = new ArrayList<String>();
        var addresses = new ArrayList<InetAddress>();
        for (String part : field.isPresent() ? field.text().split(",", -1) : new String[0]) {
            String text = JsonField.strip(part);
            // Java also takes forms such as 10.1, 10.0.0.01 and [::1], which HCCL does not.
            if (!text.matches(IP_ADDRESS)) {
                throw field.mustBe("an IP address");
            }
            try {
                addresses.add(InetAddress.ofLiteral(text));
            } catch (IllegalArgumentException e) {
                throw field.mustBe("an IP address");
            }
            texts.add(text);
        }
        owner.set(key, String.join(",", texts));
        return addresses;
    }

    /** Reads a number and leaves it in plain decimal. */
    static long number(JsonField owner, String key, long min, long max) {
        long number = owner.get(key).wholeNumber(min, max);
        owner.set(key, String.valueOf(number));
        return number;
    }

    static void optionalNumber(JsonField owner, String key, long min, long max) {
        if (owner.get(key).isPresent()) number(owner, key, min, max);
        else owner.set(key, "");
    }

    static <K> void claim(Map<K, JsonField> taken, K value, JsonField field) {
        JsonField earlier = taken.putIfAbsent(value, field);
        if (earlier != null) throw field.wrong("which repeats " + earlier.path());
    }
}
