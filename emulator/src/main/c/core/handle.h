/* Opaque handles. A value is never handed out twice, so a stale, foreign or made-up handle is always noticed. */
#ifndef EMU_HANDLE_H
#define EMU_HANDLE_H

typedef enum { EMU_CONTEXT, EMU_STREAM, EMU_EVENT, EMU_COMMUNICATOR, EMU_TENSOR, EMU_SCALAR, EMU_EXECUTOR } emu_kind;

void *emu_handle_open(emu_kind kind, void *object);

/* Null unless the handle is open and of this kind. */
void *emu_handle_find(emu_kind kind, const void *handle);

void emu_handle_close(const void *handle);

#endif
