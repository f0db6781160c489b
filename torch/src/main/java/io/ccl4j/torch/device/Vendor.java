package io.ccl4j.torch.device;

import java.util.Locale;

/** The libraries whose communicators' ids travel through the store. */
public enum Vendor {
    NCCL(128),
    HCCL(4108);

    final int idBytes;

    Vendor(int idBytes) {
        this.idBytes = idBytes;
    }

    /** The library of the backend with this name. */
    public static Vendor of(String backend) {
        return valueOf(backend.toUpperCase(Locale.ROOT));
    }
}
