package io.ccl4j.hccl;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The file that {@code RANK_TABLE_FILE} names, checked and cleaned.
 *
 * <p>HCCL takes only strings as values and answers a wrong table with a bare status, so it is given {@link #canonical}
 * in place of the user's file.
 */
final class RankTable {
    private static final int MAX_SERVER_ID_BYTES = 64;
    private static final int MAX_PORT = 65_535;
    private static final String IP_ADDRESS = "((0|[1-9]\\d*)\\.){3}(0|[1-9]\\d*)|\\p{XDigit}*:[\\p{XDigit}:.]+";

    /** One less than the largest unsigned int, which HCCL keeps for "none". */
    private static final long MAX_SUPER_DEVICE_ID = 0xFFFF_FFFEL;

    private final int[] physicalDevices;
    private final String canonical;
    private final List<JsonField> servers;

    private RankTable(JsonField table) {
        boolean superPods = readHeader(table);
        servers = table.get("server_list").items();
        checkServers(table, servers);
        physicalDevices = readRanks(servers);
        int networks = superPods ? countSuperPods(table, servers) : servers.size();
        checkAddresses(servers, networks == 1 ? "" : superPods ? "super pods" : "servers");
        canonical = table.value() + "\n";
    }

    /** Reads a table of version 1.0 or 1.2, or throws an {@link IllegalArgumentException} that says what is wrong. */
    static RankTable read(Path file) {
        String source = "RANK_TABLE_FILE " + file + ": ";
        try {
            return new RankTable(JsonField.parse(Files.readAllBytes(file)));
        } catch (NoSuchFileException e) {
            throw new IllegalArgumentException(source + "no such file", e);
        } catch (IOException e) {
            throw new IllegalArgumentException(source + "cannot read the file (" + e + ")", e);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(source + e.getMessage(), e);
        }
    }

    /** The number of ranks. */
    int size() {
        return physicalDevices.length;
    }

    /** The N of a rank's {@code /dev/davinciN}, which {@code ASCEND_RT_VISIBLE_DEVICES} does not renumber. */
    int physicalDevice(int rank) {
        return physicalDevices[rank];
    }

    /** Where the other ranks can call rank 0's host. A {@code server_id} is any text, but by custom an IP address. */
    Optional<String> firstHost() {
        if (servers.size() == 1) return Optional.of("127.0.0.1");
        return servers.stream()
                .filter(server -> devices(server).stream()
                        .anyMatch(device -> device.get("rank_id").text().equals("0")))
                .flatMap(server -> Stream.of(server.get("host_ip"), server.get("server_id")))
                .filter(JsonField::isPresent)
                .map(JsonField::text)
                .filter(text -> text.matches(IP_ADDRESS))
                .findFirst();
    }

    /** The JSON to hand to HCCL as UTF-8. Files that differ only in how they were saved give the same text. */
    String canonical() {
        return canonical;
    }

    /** A short fingerprint of {@link #canonical}, for ranks to compare. */
    String digest() {
        try {
            byte[] hash = MessageDigest.getInstance("SHA-256").digest(canonical.getBytes(StandardCharsets.UTF_8));
            return HexFormat.of().formatHex(hash, 0, 8);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JVM has SHA-256", e);
        }
    }

    /** Returns whether the version knows super pods. */
    private static boolean readHeader(JsonField table) {
        JsonField status = table.get("status");
        if (!status.isPresent() || !status.text().equalsIgnoreCase("completed")) throw status.mustBe("\"completed\"");
        table.set("status", "completed");

        JsonField version = table.get("version");
        String given = version.isPresent() ? version.text() : "";
        boolean superPods = given.matches("1\\.20*");
        // Some JSON tools write the number 1.0 as 1.
        if (!superPods && !given.matches("1(\\.0+)?")) throw version.mustBe("1.0 or 1.2");
        table.set("version", superPods ? "1.2" : "1.0");
        return superPods;
    }

    private static void checkServers(JsonField table, List<JsonField> servers) {
        JsonField count = table.get("server_count");
        if (count.isPresent() && count.wholeNumber(0, Integer.MAX_VALUE) != servers.size()) {
            throw count.wrong("but server_list has " + servers.size());
        }
        table.set("server_count", String.valueOf(servers.size()));

        var ids = new HashMap<String, JsonField>();
        for (JsonField server : servers) {
            JsonField id = server.get("server_id");
            if (id.text().getBytes(StandardCharsets.UTF_8).length > MAX_SERVER_ID_BYTES) {
                throw id.mustBe("at most " + MAX_SERVER_ID_BYTES + " bytes long");
            }
            claim(ids, id.text(), id);
        }
    }

    /** Returns each rank's device. */
    private static int[] readRanks(List<JsonField> servers) {
        int size = servers.stream().mapToInt(server -> devices(server).size()).sum();
        var physicalDevices = new int[size];
        var serverOfRank = new int[size];
        var ranks = new TreeMap<Integer, JsonField>();
        for (int server = 0; server < servers.size(); server++) {
            var ids = new HashMap<Integer, JsonField>();
            for (JsonField device : devices(servers.get(server))) {
                int id = (int) number(device, "device_id", 0, Integer.MAX_VALUE);
                claim(ids, id, device.get("device_id"));
                // As many distinct ranks as devices, all below that number, leave no gap.
                int rank = (int) number(device, "rank_id", 0, size - 1);
                claim(ranks, rank, device.get("rank_id"));
                physicalDevices[rank] = id;
                serverOfRank[rank] = server;
            }
        }
        var seen = new HashSet<Integer>();
        ranks.forEach((rank, field) -> {
            if (!seen.add(serverOfRank[rank]) && serverOfRank[rank - 1] != serverOfRank[rank]) {
                throw field.wrong("but rank " + (rank - 1) + " is on "
                        + servers.get(serverOfRank[rank - 1]).path() + "; the ranks of a server must be consecutive");
            }
        });
        return physicalDevices;
    }

    /** Checks the super pods. A table that lists none counts as one. */
    private static int countSuperPods(JsonField table, List<JsonField> servers) {
        if (!table.get("super_pod_list").isPresent()) {
            for (JsonField server : servers) {
                for (JsonField device : devices(server))
                    optionalNumber(device, "super_device_id", 0, MAX_SUPER_DEVICE_ID);
            }
            return 1;
        }
        Map<String, String> podOfServer = readSuperPods(table.get("super_pod_list"), servers);
        var idsByPod = new HashMap<String, Map<Long, JsonField>>();
        String previous = "";
        for (JsonField server : servers) {
            JsonField id = server.get("server_id");
            String pod = podOfServer.get(id.text());
            if (pod == null) throw id.wrong("which no entry of super_pod_list names");
            if (!pod.equals(previous) && idsByPod.containsKey(pod)) {
                throw id.wrong("which must be listed next to the other servers of super pod " + pod);
            }
            previous = pod;
            Map<Long, JsonField> ids = idsByPod.computeIfAbsent(pod, _ -> new HashMap<>());
            for (JsonField device : devices(server)) {
                claim(ids, number(device, "super_device_id", 0, MAX_SUPER_DEVICE_ID), device.get("super_device_id"));
            }
        }
        return idsByPod.size();
    }

    /** Returns the super pod of each server that is in one. */
    private static Map<String, String> readSuperPods(JsonField pods, List<JsonField> servers) {
        var known = new HashSet<String>();
        for (JsonField server : servers) known.add(server.get("server_id").text());
        var podIds = new HashMap<String, JsonField>();
        var members = new HashMap<String, JsonField>();
        var podOfServer = new HashMap<String, String>();
        for (JsonField pod : pods.items()) {
            JsonField podId = pod.get("super_pod_id");
            claim(podIds, podId.text(), podId);
            for (JsonField member : pod.get("server_list").items()) {
                JsonField id = member.get("server_id");
                if (!known.contains(id.text())) throw id.wrong("which is not in server_list");
                claim(members, id.text(), id);
                podOfServer.put(id.text(), podId.text());
            }
        }
        return podOfServer;
    }

    /** Checks addresses and ports. {@code spanned} names what the devices' own NICs must connect, if anything. */
    private static void checkAddresses(List<JsonField> servers, String spanned) {
        var taken = new HashMap<InetAddress, JsonField>();
        for (JsonField server : servers) {
            if (addresses(server, "host_ip").size() > 1)
                throw server.get("host_ip").mustBe("one IP address");
            for (JsonField device : devices(server)) {
                JsonField ip = device.get("device_ip");
                if (!spanned.isEmpty() && !ip.isPresent()) {
                    throw ip.wrong(
                            "but a table with several " + spanned + " needs it; see /etc/hccn.conf on that host");
                }
                for (InetAddress address : addresses(device, "device_ip")) claim(taken, address, ip);
                addresses(device, "backup_device_ip");
                for (String port : List.of("device_port", "host_port", "backup_device_port")) {
                    optionalNumber(device, port, 1, MAX_PORT);
                }
            }
        }
    }

    /** Reads and cleans an optional field of addresses. A device with several NICs has commas between them. */
    private static List<InetAddress> addresses(JsonField owner, String key) {
        JsonField field = owner.get(key);
        var texts = new ArrayList<String>();
        var addresses = new ArrayList<InetAddress>();
        for (String part : field.isPresent() ? field.text().split(",", -1) : new String[0]) {
            String text = JsonField.strip(part);
            // Java also takes forms such as 10.1, 10.0.0.01 and [::1], which HCCL does not.
            if (!text.matches(IP_ADDRESS)) {
                throw field.mustBe("an IP address");
            }
            try {
                addresses.add(InetAddress.ofLiteral(text));
            } catch (IllegalArgumentException e) {
                throw field.mustBe("an IP address");
            }
            texts.add(text);
        }
        owner.set(key, String.join(",", texts));
        return addresses;
    }

    private static List<JsonField> devices(JsonField server) {
        return server.get("device").items();
    }

    /** Reads a number and leaves it in plain decimal. */
    private static long number(JsonField owner, String key, long min, long max) {
        long number = owner.get(key).wholeNumber(min, max);
        owner.set(key, String.valueOf(number));
        return number;
    }

    private static void optionalNumber(JsonField owner, String key, long min, long max) {
        if (owner.get(key).isPresent()) number(owner, key, min, max);
        else owner.set(key, "");
    }

    private static <K> void claim(Map<K, JsonField> taken, K value, JsonField field) {
        JsonField earlier = taken.putIfAbsent(value, field);
        if (earlier != null) throw field.wrong("which repeats " + earlier.path());
    }
}
