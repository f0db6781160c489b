package io.ccl4j.hccl;

import static java.util.stream.Collectors.joining;

import io.ccl4j.spi.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Checks the ports of the host on which the first rank of a communicator listens. Unless HCCL lets the system choose
 * them, they are fixed, and an init fails whenever another socket holds one.
 *
 * @param choosesPorts whether HCCL lets the system choose, on this chip, when no variable names ports
 * @param root the root of the file system
 */
record HcclPorts(Settings environment, boolean choosesPorts, Path root) {
    private static final String RANGE = "HCCL_HOST_SOCKET_PORT_RANGE";
    private static final String BASE = "HCCL_IF_BASE_PORT";
    private static final int DEFAULT_BASE = 60000;
    private static final int PORTS_FROM_BASE = 32;
    private static final int LAST_PORT = 65535;
    private static final Pattern SPAN = Pattern.compile("(\\d{1,5})(?:[-\\s]+(\\d{1,5}))?");

    /** The state of a closed connection in /proc/net/tcp, which keeps nobody from listening. */
    private static final String TIME_WAIT = "06";

    List<String> advice() {
        Optional<String> ports = fixedPorts();
        if (ports.isEmpty()) return List.of();
        BitSet needed = parse(ports.get());
        List<String> lines = new ArrayList<>();

        BitSet taken = portsInUse();
        taken.and(needed);
        if (!taken.isEmpty()) {
            lines.add(
                    "HCCL listens on ports %s, and other sockets now hold %s. Stop their programs, or move HCCL with %s."
                            .formatted(
                                    ports.get(),
                                    taken.stream().mapToObj(String::valueOf).collect(joining(", ")),
                                    environment.get(RANGE).isPresent() ? RANGE : BASE));
        }
        String reserved = String.join("", read("proc/sys/net/ipv4/ip_local_reserved_ports"))
                .strip();
        BitSet handedOut = parse(String.join("", read("proc/sys/net/ipv4/ip_local_port_range")));
        handedOut.andNot(parse(reserved));
        if (handedOut.intersects(needed)) {
            lines.add(("Linux may give HCCL's ports to any outgoing connection, and an init then fails now and then."
                            + " Reserve them: sysctl -w net.ipv4.ip_local_reserved_ports=%s")
                    .formatted(reserved.isEmpty() ? ports.get() : reserved + "," + ports.get()));
        }
        return lines;
    }

    /** As a list of ports and ranges, or nothing if the system chooses. */
    private Optional<String> fixedPorts() {
        Optional<String> range = environment.get(RANGE);
        if (range.isPresent() && !range.get().equals("auto")) return range;
        Optional<String> base = environment.get(BASE).filter(text -> text.matches("\\d{1,5}"));
        if (choosesPorts && (range.isPresent() || base.isEmpty())) return Optional.empty();
        int first = base.map(Integer::parseInt).orElse(DEFAULT_BASE);
        return Optional.of(first + "-" + Math.min(LAST_PORT, first + PORTS_FROM_BASE - 1));
    }

    private static BitSet parse(String list) {
        var ports = new BitSet();
        SPAN.matcher(list).results().forEach(span -> {
            int first = Integer.parseInt(span.group(1));
            int last = span.group(2) == null ? first : Integer.parseInt(span.group(2));
            if (first <= last) ports.set(first, last + 1);
        });
        return ports;
    }

    private BitSet portsInUse() {
        var ports = new BitSet();
        for (String table : List.of("proc/net/tcp", "proc/net/tcp6")) {
            read(table).stream()
                    .skip(1)
                    .map(line -> line.strip().split("\\s+", -1))
                    .filter(columns -> !columns[3].equals(TIME_WAIT))
                    .forEach(columns ->
                            ports.set(Integer.parseInt(columns[1].substring(columns[1].indexOf(':') + 1), 16)));
        }
        return ports;
    }

    /** A sandbox may hide any of these files. */
    private List<String> read(String file) {
        try {
            return Files.readAllLines(root.resolve(file));
        } catch (IOException hidden) {
            return List.of();
        }
    }
}
