#include "control.h"

#include "log.h"
#include "stream.h"

static emu_status configure(const char *log, const char *faults, const char *waivers) {
    if (!emu_copy_log(log)) return emu_fail(EMU_INVALID, "cannot open %s: %m", log);
    emu_set_waivers(waivers);
    emu_streams_revive();
    TRY(emu_set_faults(faults));
    return emu_check_waivers(EMU_INVALID);
}

const char *emu_configure(const char *log, const char *faults, const char *waivers) {
    static _Thread_local char complaint[EMU_TEXT_BYTES];
    emu_enter(__func__);
    emu_status status = configure(log, faults, waivers);
    emu_unlock();
    if (!status) return NULL;
    emu_take_error(complaint);
    return complaint;
}
