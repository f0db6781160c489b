/* The rules by name, and those that CCL4J_EMULATOR_WAIVE waives. Nothing here needs the process-wide lock. */
#ifndef EMU_RULE_H
#define EMU_RULE_H

#include <stdbool.h>

#define EMU_RULES(RULE)                \
    RULE(BAD_ADDRESS, "bad-address")   \
    RULE(DEADLOCK, "deadlock")         \
    RULE(DROPPED_WORK, "dropped-work") \
    RULE(EXPORT_ORDER, "export-order") \
    RULE(FREED_IN_USE, "freed-in-use") \
    RULE(INIT_ORDER, "init-order")     \
    RULE(INVALID_CALL, "invalid-call") \
    RULE(MISMATCH, "mismatch")         \
    RULE(RACE, "race")                 \
    RULE(THREAD_SAFETY, "thread-safety")

#define EMU_RULE_CONSTANT(constant, name) EMU_RULE_##constant,

/* The last one is broken by a bad setting of the emulator's own, and cannot be waived. */
typedef enum { EMU_RULES(EMU_RULE_CONSTANT) EMU_RULE_SETTING } emu_rule;

const char *emu_rule_name(emu_rule rule);

bool emu_is_waived(emu_rule rule, const char *function);

/* Replaces the waivers. Null stands for those of the environment. */
void emu_set_waivers(const char *list);

/* Returns 0, or refuses with the status if a waiver names no rule. */
int emu_check_waivers(int status);

#endif
