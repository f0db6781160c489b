#include "json.h"

#include <stdlib.h>
#include <string.h>

#define MAX_DEPTH 32

typedef struct {
    const char *start;
    char *next;
} reader;

static emu_status malformed(const reader *in, const char *expected) {
    return emu_refuse(EMU_INVALID, "the rank table is not JSON: %s is expected at byte %td", expected,
                      in->next - in->start);
}

static char peek(reader *in) {
    in->next += strspn(in->next, " \t\r\n");
    return *in->next;
}

static bool accept(reader *in, char wanted) {
    if (peek(in) != wanted) return false;
    in->next++;
    return true;
}

static emu_status read_string(reader *in, const char **text) {
    if (!accept(in, '"')) return malformed(in, "a string");
    for (*text = in->next; *in->next != '"'; in->next++) {
        if ((unsigned char)*in->next < ' ') return malformed(in, "the end of a string");
        if (*in->next != '\\') continue;
        char escape = *++in->next;
        if (escape == 'u' ? strspn(in->next + 1, "0123456789abcdefABCDEF") < 4 : !memchr("\"\\/bfnrt", escape, 8))
            return malformed(in, "an escape");
    }
    *in->next++ = '\0';
    return EMU_OK;
}

static emu_status read_value(reader *in, json *value, int depth);

static emu_status read_members(reader *in, json *parent, int depth) {
    char close = parent->kind == JSON_OBJECT ? '}' : ']';
    if (depth == MAX_DEPTH) return emu_refuse(EMU_INVALID, "the rank table is nested too deeply");
    if (accept(in, close)) return EMU_OK;
    for (json **link = &parent->first;; link = &(*link)->next) {
        json *member = *link = emu_new(sizeof *member);
        if (parent->kind == JSON_OBJECT) {
            TRY(read_string(in, &member->name));
            if (json_member(parent, member->name) != member)
                return emu_refuse(EMU_INVALID, "the rank table has %s twice in one object", member->name);
            if (!accept(in, ':')) return malformed(in, "a colon");
        }
        TRY(read_value(in, member, depth + 1));
        if (accept(in, close)) return EMU_OK;
        if (!accept(in, ',')) return malformed(in, "a comma");
    }
}

static emu_status read_value(reader *in, json *value, int depth) {
    value->kind = accept(in, '{') ? JSON_OBJECT : accept(in, '[') ? JSON_ARRAY : JSON_STRING;
    if (value->kind != JSON_STRING) return read_members(in, value, depth);
    if (value->name && peek(in) && peek(in) != '"')
        return emu_refuse(EMU_INVALID, "the rank table's %s must be a string", value->name);
    return read_string(in, &value->text);
}

emu_status json_parse(char *text, size_t bytes, json **value) {
    reader in = {text, text};
    *value = emu_new(sizeof **value);
    if (strncmp(text, "\xEF\xBB\xBF", 3) == 0) return emu_refuse(EMU_INVALID, "the rank table has a byte-order mark");
    TRY(read_value(&in, *value, 0));
    peek(&in);
    return in.next == text + bytes ? EMU_OK : malformed(&in, "the end");
}

void json_free(json *value) {
    for (json *next; value; value = next) {
        next = value->next;
        json_free(value->first);
        free(value);
    }
}

const json *json_member(const json *object, const char *name) {
    for (const json *member = object->first; member; member = member->next)
        if (member->name && strcmp(member->name, name) == 0) return member;
    return NULL;
}
