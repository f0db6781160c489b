#include "inject.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"

#define VARIABLE "CCL4J_EMULATOR_FAULTS"
#define UNSET (-1)

typedef enum { FAIL, NO_MEMORY, STALL, FAIL_TASK, STALL_TASK, STALL_LINK } effect;

static const char *const EFFECTS[] = {"fail", "oom", "stall", "fail-task", "stall-task", "stall-link"};

/* One list of faults serves a whole job, whose ranks may have different vendors and releases. */
static const char *const FUNCTIONS[] = {
#include "function_names.h"
};

typedef struct {
    const char *functions;
    effect effect;
    int64_t device, call, code, milliseconds;
    int64_t calls_seen;
} rule;

static char *rule_text;
static rule *rules;
static size_t rule_count;
static uint64_t replacements;
static _Thread_local emu_task_fate fate;
_Thread_local bool emu_in_host_function;

static bool read_option(const char *field, const char *name, int64_t least, int64_t most, int64_t *value) {
    size_t length = strlen(name);
    if (strncmp(field, name, length) != 0 || !isdigit((unsigned char)field[length])) return false;
    char *end;
    *value = strtoll(field + length, &end, 10);
    return !*end && *value >= least && *value <= most;
}

static bool matches_a_function(const char *pattern) {
    for (size_t i = 0; i < EMU_LENGTH(FUNCTIONS); i++)
        if (fnmatch(pattern, FUNCTIONS[i], 0) == 0) return true;
    return false;
}

static emu_status read_rule(char *text, rule *into) {
    *into = (rule){strsep(&text, ":"), .device = UNSET, .call = UNSET, .code = UNSET, .milliseconds = UNSET};
    const char *name = text ? strsep(&text, ":") : "";
    while (into->effect < EMU_LENGTH(EFFECTS) && strcmp(name, EFFECTS[into->effect]) != 0) into->effect++;
    if (!*into->functions || into->effect == EMU_LENGTH(EFFECTS))
        return emu_refuse_by(EMU_RULE_SETTING, EMU_INVALID,
                             VARIABLE ": '%s:%s' is not a function, a colon and one of fail, oom, stall, fail-task, "
                                      "stall-task and stall-link",
                             into->functions, name);
    if (!matches_a_function(into->functions))
        return emu_refuse_by(EMU_RULE_SETTING, EMU_INVALID,
                             VARIABLE ": '%s' matches no function that takes faults; use a name as the log shows it",
                             into->functions);
    bool stalls = into->effect == STALL || into->effect == STALL_TASK || into->effect == STALL_LINK;
    for (const char *field; (field = strsep(&text, ":"));) {
        if (read_option(field, "device=", 0, EMU_MAX_DEVICES - 1, &into->device)) continue;
        if (read_option(field, "call=", 1, INT32_MAX, &into->call)) continue;
        if (into->effect == FAIL && read_option(field, "code=", 1, INT32_MAX, &into->code)) continue;
        if (stalls && read_option(field, "ms=", 1, INT32_MAX, &into->milliseconds)) continue;
        return emu_refuse_by(EMU_RULE_SETTING, EMU_INVALID, VARIABLE ": '%s' is not a valid option of %s", field, name);
    }
    return EMU_OK;
}

static void forget_rules(void) {
    free(rules);
    free(rule_text);
    rules = NULL;
    rule_text = NULL;
    rule_count = 0;
}

/* Bad rules are read again by every call, so that none of them succeeds. */
static emu_status read_rules(const char *given) {
    if (rules) return EMU_OK;
    const char *setting = given ?: getenv(VARIABLE) ?: "";
    size_t most = 1;
    for (const char *c = setting; *c; c++) most += *c == ',';
    rules = emu_new(most * sizeof *rules);
    rule_text = strcpy(emu_new(strlen(setting) + 1), setting);
    emu_status status = EMU_OK;
    for (char *rest = *setting ? rule_text : NULL; rest && !status;)
        status = read_rule(strsep(&rest, ","), &rules[rule_count++]);
    if (status) forget_rules();
    return status;
}

emu_status emu_set_faults(const char *list) {
    forget_rules();
    replacements++;
    return read_rules(list);
}

static void stall_call(int64_t duration) {
    int64_t end = emu_deadline(duration);
    for (uint64_t before = replacements; replacements == before && emu_now() < end;)
        emu_pause(emu_next_look(end) - emu_now());
}

/* Every rule counts its calls, even those that an earlier rule takes. */
static const rule *due_rule(int device) {
    const rule *due = NULL;
    for (rule *each = rules; each < rules + rule_count; each++) {
        if (each->device != UNSET && each->device != device) continue;
        if (fnmatch(each->functions, emu_function(), 0) != 0) continue;
        if (++each->calls_seen != each->call && each->call != UNSET) continue;
        if (!due) due = each;
    }
    return due;
}

int emu_inject(int device, emu_codes codes) {
    emu_act_on(device);
    fate = (emu_task_fate){0};
    if (emu_in_host_function) return emu_refuse(codes.not_permitted, "called from a function that a stream runs");
    TRY(emu_check_waivers(codes.bad_setting));
    if (read_rules(NULL)) return codes.bad_setting;
    const rule *due = due_rule(device);
    if (!due) return 0;
    emu_note_injection(EFFECTS[due->effect]);
    int64_t stall = due->milliseconds == UNSET ? EMU_NEVER : due->milliseconds * EMU_MILLISECOND;
    switch (due->effect) {
    case FAIL: return emu_fail(due->code == UNSET ? codes.failure : (int)due->code, "injected fault");
    case NO_MEMORY: return emu_fail(codes.no_memory, "injected fault: out of memory");
    case STALL: stall_call(stall); break;
    case FAIL_TASK: fate.fails = true; break;
    case STALL_TASK: fate.stall = stall; break;
    case STALL_LINK: fate.link_stall = stall; break;
    }
    return 0;
}

emu_task_fate emu_injected_fate(void) { return fate; }
