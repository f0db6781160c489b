package io.ccl4j.internal.protocol;

import io.ccl4j.spi.Settings;
import io.ccl4j.transport.store.StoreClient;
import java.net.InetAddress;

/** The way in which another library's ranks meet and talk. It is found by {@link java.util.ServiceLoader}. */
public interface Protocol {
    /** The setting that chooses one. */
    String SETTING = "CCL4J_PROTOCOL";

    /** The setting that gives a subgroup the name by which the other ranks know it. */
    String GROUP_NAME = "CCL4J_GROUP_NAME";

    /** PyTorch's setting with which a group waits for no peer until it needs one. */
    String LAZY_INIT = "TORCH_GLOO_LAZY_INIT";

    /** The setting that says how torch_npu makes a batch. */
    String NPU_BATCH = "CCL4J_TORCH_NPU_BATCH";

    /** Its value of {@link #SETTING}. */
    String name();

    /** Throws {@link IllegalArgumentException} for a backend or a setting that it cannot honour. */
    void check(String backend, Settings settings);

    /**
     * What a rank has when it joins.
     *
     * @param store stays open until the job is closed
     * @param isStoreGiven whether the program has given the store, in place of the master's
     * @param address where this rank may listen for its peers
     */
    record Meeting(String backend, Settings settings, StoreClient store, boolean isStoreGiven, InetAddress address) {}

    /** Returns this rank's part in a job, without waiting for the others. */
    ForeignJob join(Meeting meeting);
}
