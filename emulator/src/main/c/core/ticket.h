/* The files in /dev/shm through which ranks find a group's segment. A file goes as soon as the last rank has come. */
#ifndef EMU_TICKET_H
#define EMU_TICKET_H

#include "group.h"

/* Maps the ticket's segment, and makes sure that there is real memory behind this rank's part. */
emu_status emu_ticket_redeem(emu_ticket ticket, uint32_t rank, const emu_device *device, emu_segment **segment);

/* Lets nobody else in. */
void emu_ticket_void(emu_ticket ticket);

#endif
