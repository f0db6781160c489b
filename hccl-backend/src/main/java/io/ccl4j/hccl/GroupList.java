package io.ccl4j.hccl;

import static io.ccl4j.hccl.TableFields.addresses;
import static io.ccl4j.hccl.TableFields.checkCount;
import static io.ccl4j.hccl.TableFields.claim;
import static io.ccl4j.hccl.TableFields.number;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The oldest form of rank table, which has no version. It lists pods, and HCCL numbers their devices by server_id and
 * then by device_id. With a {@code deploy_mode} it lists ranks, each with its number.
 *
 * <p>HCCL finds a rank among the pods by its pod's name, which its C interface has no way to give. So the table is
 * rewritten as one of version 1.0.
 */
final class GroupList {
    private record Device(JsonField instance, JsonField field, String server, int id) {}

    private GroupList() {}

    static JsonField asServerList(JsonField table) {
        List<Device> devices = readDevices(table);
        checkAddresses(devices);
        if (table.get("deploy_mode").isPresent()) {
            var ranks = new HashMap<Long, JsonField>();
            for (Device device : devices) {
                if (device.instance().get("devices").items().size() > 1) {
                    throw device.instance().get("devices").mustBe("one device in a table with a deploy_mode");
                }
                claim(ranks, rank(device, devices.size()), device.instance().get("rank_id"));
            }
            devices.sort(Comparator.comparingLong(device -> rank(device, Integer.MAX_VALUE)));
        } else {
            devices.sort(Comparator.comparing(Device::server).thenComparingInt(Device::id));
        }
        return JsonField.parse(write(devices).toString().getBytes(UTF_8));
    }

    private static long rank(Device device, int size) {
        return number(device.instance(), "rank_id", 0, size - 1);
    }

    private static List<Device> readDevices(JsonField table) {
        List<JsonField> groups = table.get("group_list").items();
        checkCount(table.get("group_count"), groups.size(), "group_list");
        List<Device> devices = new ArrayList<>();
        var taken = new HashMap<List<Object>, JsonField>();
        for (JsonField group : groups) {
            List<JsonField> instances = group.get("instance_list").items();
            checkCount(group.get("instance_count"), instances.size(), "instance_list");
            int before = devices.size();
            for (JsonField instance : instances) {
                String server = TableFields.serverId(instance.get("server_id"));
                for (JsonField device : instance.get("devices").items()) {
                    int id = (int) number(device, "device_id", 0, Integer.MAX_VALUE);
                    claim(taken, List.of(server, id), device.get("device_id"));
                    devices.add(new Device(instance, device, server, id));
                }
            }
            for (String count : List.of("device_count", "device_num")) {
                checkCount(group.get(count), devices.size() - before, "the group");
            }
        }
        return devices;
    }

    /** The server_list is checked again, but its messages would name fields that the user's file does not have. */
    private static void checkAddresses(List<Device> devices) {
        boolean several = devices.stream().map(Device::server).distinct().count() > 1;
        var taken = new HashMap<InetAddress, JsonField>();
        for (Device device : devices) {
            JsonField ip = device.field().get("device_ip");
            if (several) TableFields.requireDeviceIp(ip, "servers");
            for (InetAddress address : addresses(device.field(), "device_ip")) claim(taken, address, ip);
        }
    }

    private static JsonObject write(List<Device> byRank) {
        Map<String, JsonArray> byServer = new LinkedHashMap<>();
        for (int rank = 0; rank < byRank.size(); rank++) {
            Device device = byRank.get(rank);
            if (byServer.containsKey(device.server())
                    && !byRank.get(rank - 1).server().equals(device.server())) {
                throw device.instance().get("rank_id").wrong("but the ranks of a server must be consecutive");
            }
            var entry = new JsonObject();
            entry.addProperty("rank_id", rank);
            entry.addProperty("device_id", device.id());
            entry.add("device_ip", device.field().get("device_ip").value());
            byServer.computeIfAbsent(device.server(), _ -> new JsonArray()).add(entry);
        }
        var servers = new JsonArray();
        byServer.forEach((id, devices) -> {
            var server = new JsonObject();
            server.addProperty("server_id", id);
            server.add("device", devices);
            servers.add(server);
        });
        var table = new JsonObject();
        table.addProperty("status", "completed");
        table.add("server_list", servers);
        return table;
    }
}
