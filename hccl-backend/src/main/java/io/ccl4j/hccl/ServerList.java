package io.ccl4j.hccl;

import static io.ccl4j.hccl.TableFields.IP_ADDRESS;
import static io.ccl4j.hccl.TableFields.LOOPBACK;
import static io.ccl4j.hccl.TableFields.MAX_PORT;
import static io.ccl4j.hccl.TableFields.addresses;
import static io.ccl4j.hccl.TableFields.checkCount;
import static io.ccl4j.hccl.TableFields.claim;
import static io.ccl4j.hccl.TableFields.number;
import static io.ccl4j.hccl.TableFields.optionalNumber;
import static io.ccl4j.hccl.TableFields.requireDeviceIp;
import static io.ccl4j.hccl.TableFields.serverId;

import java.net.InetAddress;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A rank table of version 1.0, or of version 1.2, which adds super pods. */
final class ServerList {
    /** One less than the largest unsigned int, which HCCL keeps for "none". */
    private static final long MAX_SUPER_DEVICE_ID = 0xFFFF_FFFEL;

    private ServerList() {}

    static RankTable read(JsonField table, boolean superPods) {
        table.set("version", superPods ? "1.2" : "1.0");
        List<JsonField> servers = table.get("server_list").items();
        checkServers(table, servers);
        List<Integer> devices = IntStream.of(readRanks(servers)).boxed().toList();
        int networks = superPods ? countSuperPods(table, servers) : servers.size();
        checkAddresses(servers, networks == 1 ? "" : superPods ? "super pods" : "servers");
        return new RankTable(RankTable.Form.SERVER_LIST, devices, firstHost(servers), table.value() + "\n");
    }

    /** In a pod, {@code host_ip} is the node's address. A {@code server_id} is any text, but by custom an IP address. */
    private static Optional<String> firstHost(List<JsonField> servers) {
        if (servers.size() == 1) return Optional.of(LOOPBACK);
        return servers.stream()
                .filter(server -> devices(server).stream()
                        .anyMatch(device -> device.get("rank_id").text().equals("0")))
                .flatMap(server ->
                        Stream.of("container_ip", "host_ip", "server_id").map(server::get))
                .filter(JsonField::isPresent)
                .map(JsonField::text)
                .filter(text -> text.matches(IP_ADDRESS))
                .findFirst();
    }

    private static void checkServers(JsonField table, List<JsonField> servers) {
        checkCount(table.get("server_count"), servers.size(), "server_list");
        table.set("server_count", String.valueOf(servers.size()));
        var ids = new HashMap<String, JsonField>();
        for (JsonField server : servers) claim(ids, serverId(server.get("server_id")), server.get("server_id"));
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
                if (!spanned.isEmpty()) requireDeviceIp(ip, spanned);
                for (InetAddress address : addresses(device, "device_ip")) claim(taken, address, ip);
                addresses(device, "backup_device_ip");
                for (String port : List.of("device_port", "host_port", "backup_device_port")) {
                    optionalNumber(device, port, 1, MAX_PORT);
                }
            }
        }
    }

    private static List<JsonField> devices(JsonField server) {
        return server.get("device").items();
    }
}
