#include "ticket.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "segment.h"

#define FOLDER "/dev/shm"
#define PREFIX FOLDER "/ccl4j-emulator-"

typedef struct {
    char text[sizeof PREFIX + 16];
} path;

/* The maker of a ticket keeps its file locked, which is how others can tell that it is alive. */
typedef struct issued {
    emu_ticket ticket;
    int file;
    pid_t maker;
    struct issued *next;
} issued;

typedef struct redeemed {
    uint64_t id;
    int claimant;
    struct redeemed *next;
} redeemed;

static issued *issued_tickets;
static redeemed *redeemed_tickets;

static path path_of(emu_ticket ticket) {
    path name;
    snprintf(name.text, sizeof name.text, PREFIX "%016" PRIx64, ticket.id);
    return name;
}

static bool maker_is_gone(int file) { return flock(file, LOCK_SH | LOCK_NB) == 0; }

/* Forgets this process's tickets that are void or have expired by the given time. */
static void retire_tickets(int64_t time) {
    for (issued **link = &issued_tickets; *link;) {
        issued *each = *link;
        if (each->ticket.expiry > time && access(path_of(each->ticket).text, F_OK) == 0) {
            link = &each->next;
            continue;
        }
        if (each->maker == getpid()) unlink(path_of(each->ticket).text);
        close(each->file);
        *link = each->next;
        free(each);
    }
}

__attribute__((destructor)) static void retire_all_tickets(void) {
    emu_lock();
    retire_tickets(EMU_NEVER);
    emu_unlock();
}

/* Removes what killed processes have left. An empty file is one that its maker has yet to lock. */
static void sweep(void) {
    glob_t found;
    if (glob(PREFIX "????????????????", GLOB_NOSORT, NULL, &found) != 0) return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        int file = open(found.gl_pathv[i], O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
        if (file < 0) continue;
        struct stat status;
        if (fstat(file, &status) == 0 && status.st_size > 0 && maker_is_gone(file)) unlink(found.gl_pathv[i]);
        close(file);
    }
    globfree(&found);
}

static emu_status no_room(void) { return emu_fail(EMU_NO_MEMORY, "the emulator cannot use /dev/shm: %m"); }

emu_status emu_file_reserve(int file, size_t offset, size_t bytes) {
    while ((errno = posix_fallocate(file, (off_t)offset, (off_t)bytes)) == EINTR) continue;
    return errno ? no_room() : EMU_OK;
}

static emu_status map(int file, size_t offset, size_t bytes, emu_segment **segment) {
    TRY(emu_file_reserve(file, offset, bytes));
    *segment = mmap(NULL, sizeof **segment, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return *segment == MAP_FAILED ? no_room() : EMU_OK;
}

static emu_status prepare(int file) {
    emu_segment *segment;
    TRY(map(file, 0, offsetof(emu_segment, members), &segment));
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&segment->mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
    munmap(segment, sizeof *segment);
    return EMU_OK;
}

emu_status emu_ticket_create(emu_ticket *ticket, int64_t timeout, size_t bytes, int *file) {
    retire_tickets(emu_now());
    sweep();
    ticket->expiry = emu_deadline(timeout);
    *file = getrandom(&ticket->id, sizeof ticket->id, 0) == sizeof ticket->id
                ? open(path_of(*ticket).text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
                : -1;
    if (*file < 0) return emu_fail(EMU_NO_MEMORY, "the emulator cannot create a file in /dev/shm: %m");
    issued *added = emu_new(sizeof *added);
    *added = (issued){*ticket, *file, getpid(), issued_tickets};
    issued_tickets = added;
    if (flock(*file, LOCK_EX) == 0 && ftruncate(*file, (off_t)bytes) == 0) return EMU_OK;
    emu_status status = no_room();
    emu_ticket_void(*ticket);
    return status;
}

emu_status emu_ticket_issue(emu_ticket *ticket, int64_t timeout) {
    int file;
    TRY(emu_ticket_create(ticket, timeout, sizeof(emu_segment), &file));
    emu_status status = prepare(file);
    if (status) emu_ticket_void(*ticket);
    return status;
}

emu_status emu_ticket_open(emu_ticket ticket, int *file) {
    *file = open(path_of(ticket).text, O_RDWR | O_CLOEXEC);
    if (*file < 0) return emu_fail(EMU_UNREACHABLE, "the id is spent, or its maker has exited or is on another host");
    if (!maker_is_gone(*file)) return EMU_OK;
    close(*file);
    emu_ticket_void(ticket);
    return emu_fail(EMU_UNREACHABLE, "the process that made the id has died");
}

emu_status emu_ticket_redeem(emu_ticket ticket, uint32_t rank, int claimant, emu_segment **segment) {
    for (redeemed *each = redeemed_tickets; each; each = each->next)
        if (each->id == ticket.id && each->claimant == claimant)
            return emu_refuse(EMU_INVALID, "this device has used the id before; each communicator needs a new one");
    redeemed *added = emu_new(sizeof *added);
    *added = (redeemed){ticket.id, claimant, redeemed_tickets};
    redeemed_tickets = added;

    if (emu_now() >= ticket.expiry) return emu_fail(EMU_TIMEOUT, "the communicator's id has expired");
    int file;
    TRY(emu_ticket_open(ticket, &file));
    emu_status status =
        map(file, offsetof(emu_segment, members) + rank * sizeof(emu_member), sizeof(emu_member), segment);
    close(file);
    if (status) emu_ticket_void(ticket);
    return status;
}

void emu_ticket_void(emu_ticket ticket) {
    unlink(path_of(ticket).text);
    retire_tickets(emu_now());
}

/* Names. Each is a symbolic link whose text is a ticket, so a name can serve one group after another. */

#define NAME_PREFIX PREFIX "name-"
#define TICKET_TEXT "%" PRIx64 "-%" PRId64

/* Locking the folder keeps one rank from removing the name that another has just renewed. Returns -1 on failure. */
static int lock_names(void) {
    int folder = open(FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (folder >= 0 && flock(folder, LOCK_EX) != 0 && errno == EINTR) continue;
    return folder;
}

static void unlock_names(int folder) {
    flock(folder, LOCK_UN); /* a child may have inherited the descriptor */
    close(folder);
}

static bool names_open_ticket(const char *name, emu_ticket *ticket) {
    char text[64] = "";
    if (readlink(name, text, sizeof text - 1) < 0 || sscanf(text, TICKET_TEXT, &ticket->id, &ticket->expiry) != 2)
        return false;
    int file = open(path_of(*ticket).text, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    bool is_open = !maker_is_gone(file) && emu_now() < ticket->expiry;
    close(file);
    return is_open;
}

static emu_status renew_name(const char *name, emu_ticket *ticket, int64_t timeout) {
    TRY(emu_ticket_issue(ticket, timeout));
    char text[64];
    snprintf(text, sizeof text, TICKET_TEXT, ticket->id, ticket->expiry);
    unlink(name);
    if (symlink(text, name) == 0) return EMU_OK;
    emu_status status = emu_fail(EMU_NO_MEMORY, "the emulator cannot create %s: %m", name);
    emu_ticket_void(*ticket);
    return status;
}

emu_status emu_ticket_by_name(uint64_t name, emu_ticket *ticket, int64_t timeout) {
    char link[sizeof NAME_PREFIX + 32];
    snprintf(link, sizeof link, NAME_PREFIX "%u-%016" PRIx64, geteuid(), name);
    int folder = lock_names();
    if (folder < 0) return no_room();
    emu_status status = names_open_ticket(link, ticket) ? EMU_OK : renew_name(link, ticket, timeout);
    unlock_names(folder);
    return status;
}

void emu_ticket_drop_names(void) {
    char pattern[sizeof NAME_PREFIX + 32];
    snprintf(pattern, sizeof pattern, NAME_PREFIX "%u-*", geteuid());
    int folder = lock_names();
    if (folder < 0) return;
    glob_t found;
    if (glob(pattern, GLOB_NOSORT, NULL, &found) == 0) {
        for (size_t i = 0; i < found.gl_pathc; i++)
            if (!names_open_ticket(found.gl_pathv[i], &(emu_ticket){0})) unlink(found.gl_pathv[i]);
        globfree(&found);
    }
    unlock_names(folder);
}
