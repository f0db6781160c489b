#include "hccl_table.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "json.h"

#define MAX_PATH_BYTES 4096
#define MAX_TABLE_BYTES EMU_MIB
#define MAX_SERVER_ID 64

typedef struct {
    hccl_table *table;
    const json *servers;
    uint64_t ranks; /* a bit for each that has been read */
    const char *addresses[EMU_MAX_RANKS];
    bool needs_addresses;
} reading;

#define WRONG(format, ...) emu_refuse(EMU_INVALID, "the rank table's " format, ##__VA_ARGS__)

/* Fields */

/* An array must not be empty. */
static emu_status field(const json *object, const char *name, json_kind kind, const json **found) {
    *found = json_member(object, name);
    if (!*found) return WRONG("%s is missing", name);
    if ((*found)->kind == kind && (kind == JSON_STRING || (*found)->first)) return EMU_OK;
    return WRONG("%s must be %s", name, kind == JSON_STRING ? "a string" : "a list with something in it");
}

static emu_status text(const json *object, const char *name, const char **value) {
    const json *found;
    TRY(field(object, name, JSON_STRING, &found));
    *value = found->text;
    return EMU_OK;
}

static emu_status number(const json *object, const char *name, long least, long most, long *value) {
    const char *digits;
    char *end;
    TRY(text(object, name, &digits));
    *value = strtol(digits, &end, 10);
    if (isdigit((unsigned char)*digits) && !*end && *value >= least && *value <= most) return EMU_OK;
    return WRONG("%s \"%s\" is not a whole number from %ld to %ld", name, digits, least, most);
}

static emu_status optional_number(const json *object, const char *name, long least, long most) {
    return json_member(object, name) ? number(object, name, least, most, &(long){0}) : EMU_OK;
}

static emu_status optional_address(const json *object, const char *name, bool may_be_v6) {
    if (!json_member(object, name)) return EMU_OK;
    const char *address;
    struct in6_addr parsed;
    TRY(text(object, name, &address));
    if (inet_pton(AF_INET, address, &parsed) || (may_be_v6 && inet_pton(AF_INET6, address, &parsed))) return EMU_OK;
    return WRONG("%s \"%s\" is not an IP address", name, address);
}

static long length(const json *array) {
    long count = 0;
    for (const json *each = array->first; each; each = each->next) count++;
    return count;
}

/* The position of the first server with this id, or -1. */
static long find_server(const json *servers, const char *id) {
    long position = 0;
    for (const json *server = servers->first; server; server = server->next, position++) {
        const json *other = json_member(server, "server_id");
        if (other && other->text && strcmp(other->text, id) == 0) return position;
    }
    return -1;
}

/* Servers and their devices */

static emu_status read_device(reading *state, const json *device, int server) {
    long id, rank;
    const char *address = NULL;
    TRY(number(device, "device_id", 0, EMU_MAX_DEVICES - 1, &id));
    TRY(number(device, "rank_id", 0, EMU_MAX_RANKS - 1, &rank));
    TRY(optional_number(device, "super_device_id", 0, UINT32_MAX));
    TRY(optional_number(device, "device_port", 1, UINT16_MAX));
    TRY(optional_number(device, "host_port", 1, UINT16_MAX));
    TRY(optional_number(device, "backup_device_port", 1, UINT16_MAX));
    TRY(optional_address(device, "backup_device_ip", true));
    TRY(optional_address(device, "device_ip", true));
    if (state->needs_addresses || json_member(device, "device_ip")) TRY(text(device, "device_ip", &address));

    emu_seat *seats = state->table->seats;
    for (long other = 0; other < EMU_MAX_RANKS; other++) {
        if (!(state->ranks >> other & 1)) continue;
        if (other == rank) return WRONG("rank_id %ld is used twice", rank);
        if (seats[other].host == server && seats[other].device == id)
            return WRONG("device_id %ld is used twice on one server", id);
        if (address && state->addresses[other] && strcmp(address, state->addresses[other]) == 0)
            return WRONG("device_ip %s is used twice", address);
    }
    state->ranks |= UINT64_C(1) << rank;
    state->addresses[rank] = address;
    seats[rank] = (emu_seat){server, (int)id};
    state->table->size++;
    return EMU_OK;
}

static emu_status read_server(reading *state, const json *server, int position) {
    const char *id;
    const json *devices;
    TRY(text(server, "server_id", &id));
    if (!*id || strlen(id) > MAX_SERVER_ID) return WRONG("server_id must have 1 to %d characters", MAX_SERVER_ID);
    if (find_server(state->servers, id) != position) return WRONG("server_id %s is used twice", id);
    TRY(optional_address(server, "host_ip", false));
    TRY(field(server, "device", JSON_ARRAY, &devices));
    for (const json *device = devices->first; device; device = device->next) TRY(read_device(state, device, position));
    return EMU_OK;
}

static emu_status check_ranks(const reading *state) {
    const hccl_table *table = state->table;
    uint64_t servers = 0;
    for (uint32_t rank = 0; rank < table->size; rank++) {
        if (!(state->ranks >> rank & 1)) return WRONG("rank_id %u is missing", rank);
        int server = table->seats[rank].host;
        if (servers >> server & 1 && table->seats[rank - 1].host != server)
            return WRONG("rank_id %u is apart from the other ranks of its server", rank);
        servers |= UINT64_C(1) << server;
    }
    return EMU_OK;
}

/* Super-pods */

static emu_status read_pod(const reading *state, const json *pod, uint64_t *placed) {
    const char *id;
    const json *members;
    TRY(text(pod, "super_pod_id", &id));
    TRY(field(pod, "server_list", JSON_ARRAY, &members));
    uint64_t servers = 0;
    for (const json *member = members->first; member; member = member->next) {
        const char *server_id;
        TRY(text(member, "server_id", &server_id));
        long server = find_server(state->servers, server_id);
        if (server < 0 || (*placed | servers) >> server & 1)
            return WRONG("server_id %s in super_pod_list is unknown, or is there twice", server_id);
        servers |= UINT64_C(1) << server;
    }
    *placed |= servers;
    servers >>= __builtin_ctzll(servers);
    return servers & (servers + 1) ? (emu_status)WRONG("server_list has super_pod_id %s in pieces", id) : EMU_OK;
}

static emu_status read_table(const json *root, hccl_table *table) {
    reading state = {.table = table};
    const char *status, *version;
    TRY(text(root, "status", &status));
    if (strcmp(status, "completed") != 0) return WRONG("status is \"%s\", not \"completed\"", status);
    TRY(text(root, "version", &version));
    bool has_pods = strcmp(version, "1.2") == 0;
    if (!has_pods && strcmp(version, "1.0") != 0) return WRONG("version \"%s\" is neither 1.0 nor 1.2", version);

    TRY(field(root, "server_list", JSON_ARRAY, &state.servers));
    long servers = length(state.servers), stated = servers;
    if (!has_pods || json_member(root, "server_count")) TRY(number(root, "server_count", 1, EMU_MAX_RANKS, &stated));
    if (stated != servers) return WRONG("server_count is %ld, but server_list has %ld", stated, servers);
    const json *pods = NULL;
    if (has_pods && json_member(root, "super_pod_list")) TRY(field(root, "super_pod_list", JSON_ARRAY, &pods));
    state.needs_addresses = servers > 1 && (!pods || length(pods) > 1);

    int position = 0;
    for (const json *server = state.servers->first; server; server = server->next)
        TRY(read_server(&state, server, position++));
    uint64_t placed = 0;
    for (const json *pod = pods ? pods->first : NULL; pod; pod = pod->next) TRY(read_pod(&state, pod, &placed));
    return check_ranks(&state);
}

static emu_status parse(char *content, size_t bytes, hccl_table *table) {
    if (bytes > MAX_TABLE_BYTES) return emu_refuse(EMU_INVALID, "the rank table is larger than the emulator reads");
    json *root;
    *table = (hccl_table){.digest = emu_digest(0, content, bytes)};
    emu_status status = json_parse(content, bytes, &root);
    if (!status) status = read_table(root, table);
    json_free(root);
    return status;
}

HcclResult hccl_read_table(const char *path, hccl_table *table) {
    if (!path) return emu_refuse(HCCL_E_PTR, "the rank table's path is null");
    if (strnlen(path, MAX_PATH_BYTES) == MAX_PATH_BYTES)
        return emu_refuse(HCCL_E_PARA, "the rank table's path must be shorter than %d bytes", MAX_PATH_BYTES);
    FILE *file = fopen(path, "re");
    if (!file) return emu_refuse(HCCL_E_INTERNAL, "cannot open the rank table %s: %m", path);
    char *content = emu_new(MAX_TABLE_BYTES + 1);
    emu_status status = parse(content, fread(content, 1, MAX_TABLE_BYTES + 1, file), table);
    free(content);
    fclose(file);
    return ascend_hccl_result(status);
}
