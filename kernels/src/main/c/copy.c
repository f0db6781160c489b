/* Copies, for BulkCopy.java and PlaneCopy.java. No byte is both read and written. */
#include "kernels.h"
#include "vector.h"

INLINE void stream_run(char *to, const char *from, int64_t width) {
    for (int64_t at = 0; at < width; at += 32) stream_32(to + at, from + at);
}

/* Copies a run of at least `piece` bytes in pieces of that size, of which the last may overlap the one before. */
INLINE void copy_run(int piece, char *to, const char *from, int64_t width) {
    for (int64_t at = 0; at < width - piece; at += piece) __builtin_memcpy(to + at, from + at, piece);
    __builtin_memcpy(to + width - piece, from + width - piece, piece);
}

/* Copies at least two cache lines. Only whole lines are streamed, since a part of one is slow to write that way. */
ROUTINE(stream)(char *from, int64_t from_at, char *to, int64_t to_at, UNUSED char *c, UNUSED int64_t c_at,
                UNUSED char *d, UNUSED int64_t d_at, int64_t size, UNUSED int64_t q, UNUSED int64_t r,
                UNUSED int64_t s) {
    from += from_at;
    to += to_at;
    int64_t head = -(uintptr_t)to % CACHE_LINE, lines = (size - head) & -CACHE_LINE;
    if (head > 0) copy_run(16, to, from, CACHE_LINE);
    stream_run(to + head, from + head, lines);
    if (head + lines < size) copy_run(16, to + size - CACHE_LINE, from + size - CACHE_LINE, CACHE_LINE);
    stream_fence();
    return 0;
}

/* A plane is made of lines, and a line of runs. A step leads to the next run. All but tile_runs count bytes. */
struct plane {
    int64_t width, from_step, to_step, from_line, to_line, tile_runs;
};

/* How far ahead a streamed plane is prefetched. A prefetch beyond the end of the memory is harmless. */
#define LINES_AHEAD 8

/* Copies `tile_runs` runs of every line, and then the next so many. A piece of 0 streams the runs. */
INLINE void copy_tiles(int piece, int64_t width, struct plane p, char *to, const char *from, int64_t runs,
                       int64_t lines) {
    for (int64_t first = 0; first < runs; first += p.tile_runs) {
        int64_t count = runs - first < p.tile_runs ? runs - first : p.tile_runs;
        for (int64_t line = 0; line < lines; line++) {
            const char *read = from + first * p.from_step + line * p.from_line;
            char *write = to + first * p.to_step + line * p.to_line;
            for (int64_t i = 0; i < count; i++, read += p.from_step, write += p.to_step) {
                if (piece == 0) {
                    __builtin_prefetch(read + LINES_AHEAD * p.from_line);
                    stream_run(write, read, width);
                } else {
                    copy_run(piece, write, read, width);
                }
            }
        }
    }
}

/* `geometry` is a struct plane. If `stream` is set, lines that start at cache lines and have no gaps are streamed. */
ROUTINE(plane)(char *from, int64_t from_at, char *to, int64_t to_at, char *geometry, UNUSED int64_t geometry_at,
               UNUSED char *d, UNUSED int64_t d_at, int64_t runs, int64_t lines, int64_t stream, UNUSED int64_t s) {
    struct plane p = LOAD(struct plane, geometry);
    from += from_at;
    to += to_at;
#define TILES(piece, width) copy_tiles(piece, width, p, to, from, runs, lines)
    if (stream && p.width % 32 == 0 && p.to_step == p.width && ((uintptr_t)to | p.to_line) % CACHE_LINE == 0) {
        if (p.width == 32) TILES(0, 32);
        else TILES(0, p.width);
        stream_fence();
    } else if (p.width == 1) TILES(1, 1);
    else if (p.width == 2) TILES(2, 2);
    else if (p.width == 4) TILES(4, 4);
    else if (p.width == 8) TILES(8, 8);
    else if (p.width == 16) TILES(16, 16);
    else if (p.width == 32) TILES(32, 32);
    else if (p.width == 64) TILES(32, 64);
    else if (p.width < 8) TILES(2, p.width);
    else if (p.width < 32) TILES(8, p.width);
    else TILES(32, p.width);
    return 0;
}
