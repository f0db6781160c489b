package io.ccl4j.hccl;

import io.ccl4j.bindings.Cann;
import io.ccl4j.bindings.generated.ascend.hccl_h;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What the installed CANN can do, on this machine's chip.
 *
 * @param capability what HcclGetCommConfigCapability returns, or 0 if CANN is too old to say
 * @param version that of the HCCL package, such as 9.1.0; empty before 8.5
 */
record Release(Chip chip, int capability, String version) {
    private static final Pattern NUMBERS = Pattern.compile("(\\d{1,4})\\.(\\d{1,4})");

    static Release of(Cann cann) {
        return new Release(
                Chip.named(Acl.getSocName()),
                cann.has("HcclGetCommConfigCapability") ? Hccl.getCommConfigCapability() : 0,
                cann.has("aclsysGetVersionStr") ? Acl.packageVersion("hccl") : "");
    }

    /** Whether a config has the field with this number in HcclCommConfigCapability. */
    boolean hasField(int field) {
        return capability > field;
    }

    /** The capability tells that without the version, which a custom installation may lack. */
    boolean isAtLeast85() {
        return hasField(hccl_h.HCCL_COMM_CONFIG_EXEC_TIMEOUT());
    }

    boolean isAtLeast(int major, int minor) {
        Matcher numbers = NUMBERS.matcher(version);
        if (!numbers.lookingAt()) return false;
        int own = Integer.parseInt(numbers.group(1));
        return own > major || (own == major && Integer.parseInt(numbers.group(2)) >= minor);
    }

    /** Whether a batch may hold several sends to one rank, or receives from it. The first beta of 9.1 forbids it. */
    boolean batchesRepeatPeers() {
        return isAtLeast(9, 1) && !version.startsWith("9.1.0-");
    }
}
