#include "hccl_comm_exit.h"

#include <stdlib.h>
#include <unistd.h>

#include "core/ticket.h"

typedef struct server {
    emu_ticket ticket;
    pid_t process;
    struct server *next;
} server;

static server *servers;

void hccl_await_at_exit(emu_ticket root) {
    server *added = emu_new(sizeof *added);
    *added = (server){root, getpid(), servers};
    servers = added;
}

static bool is_waiting(const server *root) {
    int file;
    if (root->process != getpid() || emu_now() >= root->ticket.expiry || emu_ticket_open(root->ticket, &file))
        return false;
    close(file);
    return true;
}

/* They also destroy every communicator, whoever is using it. */
__attribute__((destructor)) static void destroy_statics(void) {
    emu_lock();
    for (int i = 0; i < emu_settings.device_count; i++) {
        const ascend_context *context = &ascend_contexts[i];
        emu_act_for("exit", i);
        if (context->hccl_call && context->communicators)
            emu_violation(EMU_RULE_THREAD_SAFETY, "destroys the communicators while a thread is inside %s",
                          context->hccl_call);
    }
    for (const server *root = servers; root; root = root->next)
        while (is_waiting(root)) emu_pause(10 * EMU_MILLISECOND);
    emu_unlock();
}
