package io.ccl4j.torch;

import io.ccl4j.internal.protocol.Protocol;
import io.ccl4j.spi.Settings;
import io.ccl4j.torch.device.HcclGroup;
import java.util.Locale;

/** The backends that PyTorch has a counterpart of, by ccl4j's names for them. */
enum TorchBackend {
    CPU("cpu"),
    NCCL("cuda"),
    HCCL("npu");

    /** The type of device under which PyTorch keeps the backend's keys. */
    final String device;

    TorchBackend(String device) {
        this.device = device;
    }

    static TorchBackend named(String name) {
        for (TorchBackend backend : values()) {
            if (backend.name().toLowerCase(Locale.ROOT).equals(name)) return backend;
        }
        throw new IllegalArgumentException(
                Protocol.SETTING + "=torch takes the cpu, nccl or hccl backend, but not " + name);
    }

    /** Refuses the modes in which PyTorch's ranks meet or talk in another way. */
    void check(Settings settings) {
        if (this == CPU && settings.get("GLOO_SOCKET_IFNAME").orElse("").contains(",")) {
            throw new IllegalArgumentException("GLOO_SOCKET_IFNAME must name one interface on every rank with "
                    + Protocol.SETTING + "=torch, since Gloo spreads its messages over several");
        }
        String transport = settings.get("GLOO_DEVICE_TRANSPORT").orElse("TCP");
        if (this == CPU && !transport.matches("TCP(_LAZY)?")) {
            throw TorchProtocol.refusal("GLOO_DEVICE_TRANSPORT=" + transport, "ccl4j speaks only Gloo's plain TCP");
        }
        if (this != HCCL) return;
        var _ = HcclGroup.mayGroupBatches(settings);
        if (TorchProtocol.isOn(settings, "TORCH_NPU_USE_COMPATIBLE_IMPL")) {
            throw TorchProtocol.refusal("TORCH_NPU_USE_COMPATIBLE_IMPL", "torch_npu then makes other calls of HCCL");
        }
        if (settings.get("RANK_TABLE_FILE").isPresent()) {
            throw TorchProtocol.refusal("RANK_TABLE_FILE", "torch_npu then makes its communicators without the store");
        }
        if (TorchProtocol.isOn(settings, "ROOTINFO_SUBCOMM_ENABLE")) {
            throw TorchProtocol.refusal("ROOTINFO_SUBCOMM_ENABLE", "torch_npu then makes subgroups without the store");
        }
    }
}
