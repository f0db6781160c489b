package io.ccl4j.torch;

import io.ccl4j.internal.protocol.ForeignJob;
import io.ccl4j.internal.protocol.Protocol;
import io.ccl4j.spi.Settings;
import io.ccl4j.torch.store.Keys;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** A rank of {@code torch.distributed}: Gloo on the cpu backend, and the vendor's library as PyTorch calls it elsewhere. */
public final class TorchProtocol implements Protocol {
    private static final String DEFAULT_GROUP = "default_pg/";

    @Override
    public String name() {
        return "torch";
    }

    @Override
    public void check(String backend, Settings settings) {

        if (settings.get("TORCH_DISTRIBUTED_DEBUG")
                .filter("DETAIL"::equalsIgnoreCase)
                .isPresent()) {
            throw refusal("TORCH_DISTRIBUTED_DEBUG=DETAIL", "PyTorch then adds collectives of its own to each call");
        }
        if (isOn(settings, "TORCH_DISTRIBUTED_USE_TORCHCOMMS")) {
            throw refusal("TORCH_DISTRIBUTED_USE_TORCHCOMMS", "torchcomms has another protocol");
        }
        TorchBackend.named(backend).check(settings);
    }

    @Override
    public ForeignJob join(Meeting meeting) {
        return new TorchJob(
                meeting, new Keys(meeting.store(), rootPrefixes(meeting.settings(), meeting.isStoreGiven())));
    }

    /** PyTorch adds no prefix to a store that the program gives it. Older releases add the attempt under torchrun. */
    private static List<String> rootPrefixes(Settings settings, boolean isStoreGiven) {
        if (isStoreGiven) return List.of("", DEFAULT_GROUP);
        if (!isOn(settings, "TORCHELASTIC_USE_AGENT_STORE")) return List.of(DEFAULT_GROUP);
        String attempt = settings.get("TORCHELASTIC_RESTART_COUNT").orElse("0");
        return List.of(DEFAULT_GROUP, "/worker/attempt_" + attempt + "/" + DEFAULT_GROUP);
    }

    /** Reads a switch of PyTorch's, in the spellings that it takes. */
    static boolean isOn(Settings settings, String name) {
        String value = settings.get(name).orElse("").toLowerCase(Locale.ROOT);
        return Set.of("1", "true", "t", "yes", "y", "on").contains(value);
    }

    static IllegalArgumentException refusal(String setting, String reason) {
        return new IllegalArgumentException(
                setting + " is not supported with " + SETTING + "=torch: " + reason + ". Unset it on every rank");
    }
}
