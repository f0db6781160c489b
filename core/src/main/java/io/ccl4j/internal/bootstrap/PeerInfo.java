package io.ccl4j.internal.bootstrap;

import io.ccl4j.CclException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.UUID;

/**
 * What a rank tells the others about itself, as one line.
 *
 * @param machine equal for ranks under one running kernel, which may be able to share memory
 * @param host tells containers on a machine apart, since each sees its own devices
 * @param device the device that the rank was told to use, or -1
 */
public record PeerInfo(
        int rank, int size, InetSocketAddress address, String machine, String host, String process, int device) {
    private static final String PROCESS = UUID.randomUUID().toString();
    private static final String MACHINE = kernelValue("random/boot_id");
    private static final String HOST = kernelValue("hostname");

    public static PeerInfo ofThisProcess(int rank, int size, InetSocketAddress address, int device) {
        return new PeerInfo(rank, size, address, MACHINE, HOST, PROCESS, device);
    }

    static PeerInfo parse(String line) {
        try {
            String[] words = line.split(" ", -1);
            var address = new InetSocketAddress(InetAddress.ofLiteral(words[2]), Integer.parseInt(words[3]));
            return new PeerInfo(
                    Integer.parseInt(words[0]),
                    Integer.parseInt(words[1]),
                    address,
                    words[4],
                    words[5],
                    words[6],
                    Integer.parseInt(words[7]));
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            throw new CclException("the store holds an unreadable entry for a rank: " + line, e);
        }
    }

    String toLine() {
        String ip = address.getAddress().getHostAddress();
        return rank + " " + size + " " + ip + " " + address.getPort() + " " + machine + " " + host + " " + process + " "
                + device;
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

    /** A loopback address means nothing on another machine. */
    boolean isOutOfReachOf(PeerInfo other) {
        return address.getAddress().isLoopbackAddress() && !machine.equals(other.machine);
    }

    private static String kernelValue(String name) {
        try {
            return Files.readString(Path.of("/proc/sys/kernel", name)).replaceAll("\\s", "");
        } catch (IOException notLinux) {
            return "unknown";
        }
    }
}
