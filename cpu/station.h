// What the pipeline needs of the card: its primary context, three streams, events, and memory at both ends. A process
// has one station, which one thread holds at a time. The janitor empties it when it has been idle for two seconds.
#ifndef SUNZI_CPU_STATION_H
#define SUNZI_CPU_STATION_H

#include "cpu/passes.h"
#include "emu/device/driver.h"

enum cpu_stream { CPU_STREAM_IN, CPU_STREAM_WORK, CPU_STREAM_OUT, CPU_STREAMS };

enum {
    CPU_CHUNK_SLOTS = 8,
    // The events.
    CPU_CHUNK_SENT = 0,
    CPU_SHIPMENT_BACK = CPU_CHUNK_SENT + CPU_CHUNK_SLOTS,
    CPU_HANDOVER = CPU_SHIPMENT_BACK + CPU_SHIPMENT_SLOTS, // from one stream to the next
    CPU_EVENTS
};

struct cpu_station {
    const struct driver *cu;
    CUstream streams[CPU_STREAMS];
    CUevent events[CPU_EVENTS];
    CUdeviceptr on_card;
    char *pinned;
    size_t card_bytes, pinned_bytes;
};

// Waits for the station. Null if its holder has made no progress for five seconds: it may be waiting for the loader's
// lock, which a caller in a library's constructor holds. Null too if a signal waits for this thread.
struct cpu_station *cpu_station_take(const struct driver *cu);
void cpu_station_note_progress(void);

// Makes the card's context current, and readies the streams.
CUresult cpu_station_enter(struct cpu_station *station, int ordinal);

// The most memory that the station should take on the card: half of what it could.
size_t cpu_station_share(const struct cpu_station *station);

// Makes sure of so much memory. What was there is lost, so nothing may be in flight.
CUresult cpu_station_reserve(struct cpu_station *station, size_t card_bytes, size_t pinned_bytes);

// Waits for the streams, and frees everything.
void cpu_station_empty(struct cpu_station *station);

// Gives the thread its own context back, and the station to the next.
void cpu_station_leave(struct cpu_station *station);

#endif
