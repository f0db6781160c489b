/* The JSON of rank tables, in which every scalar is a string. */
#ifndef EMU_JSON_H
#define EMU_JSON_H

#include "core/call.h"

typedef enum { JSON_STRING, JSON_ARRAY, JSON_OBJECT } json_kind;

/* Names and strings point into the parsed text. Their escapes are checked, but not replaced. */
typedef struct json {
    json_kind kind;
    const char *name; /* within an object */
    const char *text;
    struct json *first, *next;
} json;

/* Cuts up the text, which has a NUL after its last byte. Free the value even after a failure. */
emu_status json_parse(char *text, size_t bytes, json **value);
void json_free(json *value);

/* Null if there is none. */
const json *json_member(const json *object, const char *name);

#endif
