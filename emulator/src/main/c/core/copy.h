/* Tasks that move or set memory. Each runs on the given stream, or at once if that is null. */
#ifndef EMU_COPY_H
#define EMU_COPY_H

#include "number.h"
#include "stream.h"

#define EMU_MAX_DIMENSIONS 8

/* One end of a copy. A null device stands for the host. */
typedef struct {
    emu_device *device;
    const void *address;
    size_t pitch;
    bool staged; /* of a source on the host: it is read at once, and may then change */
} emu_rows;

/* Strides count elements. */
typedef struct {
    const void *address;
    emu_element element;
    size_t strides[EMU_MAX_DIMENSIONS];
} emu_view;

/* What becomes of each element on its way. Without `apply` its bits are kept; the other members are for `apply`. */
typedef struct emu_transform {
    emu_number (*apply)(const struct emu_transform *transform, emu_number value);
    emu_number operand;
    emu_type working_type;
    int mode;
} emu_transform;

typedef struct {
    size_t rank;
    size_t sizes[EMU_MAX_DIMENSIONS];
    emu_view to, from;
    emu_transform transform;
} emu_strided_copy;

emu_status emu_fill(emu_stream *stream, emu_device *device, void *address, int value, size_t bytes);
emu_status emu_copy_rows(emu_stream *stream, emu_rows to, emu_rows from, size_t width, size_t height);

size_t emu_strided_count(const emu_strided_copy *copy);
size_t emu_strided_workspace(const emu_strided_copy *copy);

/* The distance in bytes from a view's first byte to just past its last. */
size_t emu_strided_extent(const emu_strided_copy *copy, const emu_view *view);

/* Packs the source into the workspace, transforms and scatters it. The copy must not be empty, nor the stream null. */
emu_status emu_copy_strided(emu_stream *stream, const emu_strided_copy *copy, void *workspace, size_t workspace_bytes);

#endif
