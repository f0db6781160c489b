package io.ccl4j.hccl;

import io.ccl4j.bindings.generated.ascend.hccl_h;
import io.ccl4j.spi.Settings;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The buffer sizes that a group asks for, in MiB. Each communicator reserves twice its size on the device. */
record BufferSizes(OptionalInt group, OptionalInt pair) {
    static final String GROUP = "HCCL_BUFFSIZE";
    static final String PAIR = "P2P_HCCL_BUFFSIZE";

    private static final Pattern SIZE = Pattern.compile("(?i)\\+?0*(\\d{1,9})\\s*(?:M|MB|MiB)?");

    static BufferSizes read(Settings settings) {
        return new BufferSizes(read(settings, GROUP, 1), read(settings, PAIR, 0));
    }

    /** The size that HCCL takes by itself. */
    static int ofEnvironment() {
        String text = System.getenv(GROUP);
        if (text == null || text.isEmpty()) return hccl_h.HCCL_COMM_DEFAULT_BUFFSIZE();
        if (text.matches("[1-9]\\d{0,8}")) return Integer.parseInt(text);
        throw new IllegalArgumentException(GROUP + " is read by HCCL too, so in the environment it must be a"
                + " plain number of MB, such as 200, but is \"" + text + "\"");
    }

    private static OptionalInt read(Settings settings, String name, int least) {
        String text = settings.get(name).orElse(null);
        if (text == null) return OptionalInt.empty();
        Matcher size = SIZE.matcher(text);
        if (!size.matches() || Integer.parseInt(size.group(1)) < least) {
            throw new IllegalArgumentException(name + " must be a whole number of MB from " + least
                    + " up, such as 20 or 20MB, but is \"" + text + "\"");
        }
        return OptionalInt.of(Integer.parseInt(size.group(1)));
    }
}
