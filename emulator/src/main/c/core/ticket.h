/*
 * The files in /dev/shm through which processes find a group's segment, or exported memory. A group's file goes as
 * soon as the last rank has come.
 */
#ifndef EMU_TICKET_H
#define EMU_TICKET_H

#include "group.h"

/* Makes a ticket with a sparse file of that size, which stays open until the ticket is void. */
emu_status emu_ticket_create(emu_ticket *ticket, int64_t timeout, size_t bytes, int *file);

/* The caller closes the file. */
emu_status emu_ticket_open(emu_ticket ticket, int *file);

/* Puts real memory behind a part of a file, which turns a full /dev/shm into an error and not a SIGBUS. */
emu_status emu_file_reserve(int file, size_t offset, size_t bytes);

/* Maps the ticket's segment, and makes sure that there is real memory behind this rank's part. */
emu_status emu_ticket_redeem(emu_ticket ticket, uint32_t rank, int claimant, emu_segment **segment);

/* Lets nobody else in. */
void emu_ticket_void(emu_ticket ticket);

#endif
