#include "rule.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "call.h"

#define VARIABLE "CCL4J_EMULATOR_WAIVE"
#define AS_ELEMENT(constant, name) name,
#define AS_TEXT(constant, name) " " name

static const char *const NAMES[] = {EMU_RULES(AS_ELEMENT) "setting"};

typedef struct {
    const char *functions;
    emu_rule rule;
} waiver;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *waiver_text;
static waiver *waivers;
static size_t waiver_count;
static const char *unknown_name;

const char *emu_rule_name(emu_rule rule) { return NAMES[rule]; }

/* An entry is the name of a rule, which may follow a pattern of functions and a colon. */
static void add_waiver(char *entry) {
    waiver added = {.functions = strchr(entry, ':') ? strsep(&entry, ":") : "*"};
    while (added.rule < EMU_RULE_SETTING && strcmp(entry, NAMES[added.rule]) != 0) added.rule++;
    if (added.rule == EMU_RULE_SETTING) unknown_name = entry;
    else waivers[waiver_count++] = added;
}

static void read_waivers(const char *given) {
    const char *list = given ?: getenv(VARIABLE) ?: "";
    free(waiver_text);
    free(waivers);
    waiver_text = strcpy(emu_new(strlen(list) + 1), list);
    waivers = emu_new((strlen(list) / 2 + 1) * sizeof *waivers);
    waiver_count = 0;
    unknown_name = NULL;
    for (char *rest = waiver_text, *entry; (entry = strtok_r(rest, ", \t\r\n", &rest));) add_waiver(entry);
}

static void lock_waivers(void) {
    pthread_mutex_lock(&lock);
    if (!waivers) read_waivers(NULL);
}

void emu_set_waivers(const char *list) {
    pthread_mutex_lock(&lock);
    read_waivers(list);
    pthread_mutex_unlock(&lock);
}

bool emu_is_waived(emu_rule rule, const char *function) {
    bool waived = false;
    lock_waivers();
    for (const waiver *each = waivers; each < waivers + waiver_count; each++)
        waived |= each->rule == rule && fnmatch(each->functions, function, 0) == 0;
    pthread_mutex_unlock(&lock);
    return waived;
}

int emu_check_waivers(int status) {
    char name[64] = "";
    lock_waivers();
    bool all_known = !unknown_name;
    if (!all_known) strncat(name, unknown_name, sizeof name - 1);
    pthread_mutex_unlock(&lock);
    if (all_known) return 0;
    return emu_refuse_by(EMU_RULE_SETTING, status, VARIABLE ": '%s' is not one of the rules" EMU_RULES(AS_TEXT), name);
}
