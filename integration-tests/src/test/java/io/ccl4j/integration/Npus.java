package io.ccl4j.integration;

import com.github.dockerjava.api.model.AccessMode;
import com.github.dockerjava.api.model.Bind;
import com.github.dockerjava.api.model.Device;
import com.github.dockerjava.api.model.HostConfig;
import com.github.dockerjava.api.model.Volume;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The NPUs of the host whose file system is at {@code root}, and what a container needs to use one. */
record Npus(Path root) {
    private static final List<String> CONTROL_DEVICES = List.of("dev/davinci_manager", "dev/devmm_svm", "dev/hisi_hdc");
    private static final List<String> DRIVER_FILES = List.of(
            "usr/local/dcmi",
            "usr/local/bin/npu-smi",
            "usr/local/Ascend/driver/lib64",
            "usr/local/Ascend/driver/version.info",
            "etc/ascend_install.info",
            "etc/hccn.conf");

    static final Npus OF_THIS_HOST = new Npus(Path.of("/"));

    /** Their numbers need not start at 0. */
    List<String> devices() {
        return present(IntStream.range(0, 64).mapToObj(number -> "dev/davinci" + number));
    }

    /** Gives the container one NPU, which it sees as device 0. */
    void passThrough(int index, HostConfig container) {
        List<Device> devices = new ArrayList<>();
        Set<String> groups = new TreeSet<>();
        for (String name : present(Stream.concat(Stream.of(devices().get(index)), CONTROL_DEVICES.stream()))) {
            devices.add(new Device("rwm", "/" + name, root.resolve(name).toString()));
            // The driver opens its devices to one group, and the image's user is not root.
            groups.add(groupOf(root.resolve(name)));
        }
        List<Bind> binds = new ArrayList<>(List.of(container.getBinds()));
        for (String name : present(DRIVER_FILES.stream())) {
            binds.add(new Bind(root.resolve(name).toString(), new Volume("/" + name), AccessMode.ro));
        }
        container.withDevices(devices).withGroupAdd(List.copyOf(groups)).withBinds(binds);
    }

    private static String groupOf(Path file) {
        try {
            return Files.getAttribute(file, "unix:gid").toString();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private List<String> present(Stream<String> names) {
        return names.filter(name -> Files.exists(root.resolve(name))).toList();
    }
}
