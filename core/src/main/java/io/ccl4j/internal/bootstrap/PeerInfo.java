package io.ccl4j.internal.bootstrap;

import io.ccl4j.CclException;
import io.ccl4j.transport.link.ProcessId;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * What a rank tells the others about itself, as one line.
 *
 * @param machine equal for ranks under one running kernel, which may be able to share memory
 * @param host tells containers on a machine apart, since each sees its own devices
 * @param device the device that the rank was told to use, or -1
 * @param isDeviceNamed whether a setting has named the device, which is otherwise only the local rank
 * @param deviceView equal for the processes of a host that are sure to see the same devices
 * @param deviceId equal for ranks of a machine only if {@code device}, or else their first, is the same one; may be empty
 */
public record PeerInfo(
        int rank,
        int size,
        InetSocketAddress address,
        String machine,
        String host,
        String process,
        int device,
        boolean isDeviceNamed,
        String deviceView,
        String deviceId,
        String backend) {
    private static final String PROCESS = ProcessId.OWN;
    private static final String MACHINE = kernelValue("random/boot_id");
    public static final String HOST = kernelValue("hostname");
    private static final String DEVICE_VIEW = deviceViewOfThisProcess();

    public static PeerInfo ofThisProcess(
            int rank,
            int size,
            InetSocketAddress address,
            int device,
            boolean isDeviceNamed,
            String deviceId,
            String backend) {
        return new PeerInfo(
                rank, size, address, MACHINE, HOST, PROCESS, device, isDeviceNamed, DEVICE_VIEW, deviceId, backend);
    }

    static PeerInfo parse(String line) {
        try {
            String[] words = line.split(" ", 12);
            var address = new InetSocketAddress(InetAddress.ofLiteral(words[2]), Integer.parseInt(words[3]));
            return new PeerInfo(
                    Integer.parseInt(words[0]),
                    Integer.parseInt(words[1]),
                    address,
                    words[4],
                    words[5],
                    words[6],
                    Integer.parseInt(words[7]),
                    Boolean.parseBoolean(words[8]),
                    words[9],
                    words[10],
                    words[11]);
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            throw new CclException("the store holds an unreadable entry for a rank: " + line, e);
        }
    }

    String toLine() {
        String ip = address.getAddress().getHostAddress();
        return rank + " " + size + " " + ip + " " + address.getPort() + " " + machine + " " + host + " " + process + " "
                + device + " " + isDeviceNamed + " " + deviceView + " " + deviceId + " " + backend;
    }

    public boolean sharesHostWith(PeerInfo other) {
        return machine.equals(other.machine) && host.equals(other.host);
    }

    /**
     * Names each rank's host as the network sees it. That is its machine, which containers with addresses of their own
     * may share. If all ranks report one machine, as network namespaces and clones of a virtual machine do, it is the
     * rank's address.
     */
    public static List<String> networkHosts(List<PeerInfo> peers) {
        PeerInfo first = peers.getFirst();
        boolean oneMachine = true;
        boolean oneAddress = true;
        for (PeerInfo peer : peers) {
            oneMachine &= peer.machine.equals(first.machine);
            oneAddress &= peer.address.getAddress().equals(first.address.getAddress());
        }
        if (oneMachine && oneAddress) return Collections.nCopies(peers.size(), first.machine);
        List<String> hosts = new ArrayList<>(peers.size());
        for (PeerInfo peer : peers)
            hosts.add(oneMachine ? peer.address.getAddress().getHostAddress() : peer.machine);
        return hosts;
    }

    public boolean seesDevicesOf(PeerInfo other) {
        return sharesHostWith(other) && backend.equals(other.backend) && deviceView.equals(other.deviceView);
    }

    boolean isOnLoopback() {
        return address.getAddress().isLoopbackAddress();
    }

    /** Devices are hidden by the vendors' variables, by a container's own /dev, and by Slurm's control groups. */
    private static String deviceViewOfThisProcess() {
        var view = new StringBuilder();
        for (String vendor : List.of("CUDA", "NVIDIA", "ASCEND", "ASCEND_RT")) {
            view.append(System.getenv(vendor + "_VISIBLE_DEVICES")).append(' ');
        }
        try {
            view.append(Files.readSymbolicLink(Path.of("/proc/self/ns/mnt")));
            view.append(Files.readString(Path.of("/proc/self/cgroup")));
        } catch (IOException notLinux) {
            // The variables have to do.
        }
        return Integer.toHexString(view.toString().hashCode());
    }

    private static String kernelValue(String name) {
        try {
            return Files.readString(Path.of("/proc/sys/kernel", name)).replaceAll("\\s", "");
        } catch (IOException notLinux) {
            return "unknown";
        }
    }
}
