#include "cpu/station.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>

#include "cpu/signals.h"
#include "emu/device/janitor.h"

enum { IDLE_TICKS = 2000 / JANITOR_TICK_MS, PATIENCE_SECONDS = 5, GRANULE_BYTES = 2 << 20 };
enum { SECOND_NS = 1000000000, LOOK_NS = 50000000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint progress;

// The mutex guards all of this. The child of a fork has no driver, and so never asks for it.
static struct cpu_station the_station;
static struct {
    CUcontext context; // retained for good, since the engine's kernels are loaded in it
    unsigned long long id;
    int ordinal;
    int idle_ticks;
} home;
static struct {
    bool has_context, has_mode;
    CUcontext context;
    CUstreamCaptureMode mode;
} visitor; // what the holder had

static size_t rounded(size_t bytes) { return (bytes + GRANULE_BYTES - 1) / GRANULE_BYTES * GRANULE_BYTES; }

static bool lock_within_a_look(void) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += (deadline.tv_nsec + LOOK_NS) / SECOND_NS;
    deadline.tv_nsec = (deadline.tv_nsec + LOOK_NS) % SECOND_NS;
    return pthread_mutex_timedlock(&mutex, &deadline) == 0;
}

struct cpu_station *cpu_station_take(const struct driver *cu) {
    unsigned seen = progress;
    for (int stalled_looks = 0; !lock_within_a_look(); seen = progress) {
        stalled_looks = progress == seen ? stalled_looks + 1 : 0;
        if (stalled_looks == PATIENCE_SECONDS * (SECOND_NS / LOOK_NS) || cpu_signal_waits()) return NULL;
    }
    the_station.cu = cu;
    return &the_station;
}

void cpu_station_note_progress(void) { progress++; }

// After a reset of the card, by the program's cudaDeviceReset, the handles mean nothing and must not be used.
static void forget(struct cpu_station *station) {
    if (station->pinned) munmap(station->pinned, station->pinned_bytes);
    *station = (struct cpu_station){.cu = station->cu};
}

static bool is_active(const struct driver *cu, int ordinal) {
    unsigned flags;
    int active = 0;
    return cu->cuDevicePrimaryCtxGetState(ordinal, &flags, &active) == CUDA_SUCCESS && active;
}

static CUresult bind(struct cpu_station *station, int ordinal) {
    const struct driver *cu = station->cu;
    CUresult result = cu->cuCtxGetCurrent(&visitor.context);
    if (!result && (!home.context || ordinal != home.ordinal || !is_active(cu, ordinal)))
        result = cu->cuDevicePrimaryCtxRetain(&home.context, ordinal);
    if (result) return result;
    home.ordinal = ordinal;
    visitor.has_context = true;
    unsigned long long id;
    result = cu->cuCtxSetCurrent(home.context);
    if (!result) result = cu->cuCtxGetId(home.context, &id);
    if (result) return result;
    if (id != home.id) forget(station);
    home.id = id;
    // In the default mode, allocating or polling here would void a capture that the program has under way.
    visitor.mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    result = cu->cuThreadExchangeStreamCaptureMode(&visitor.mode);
    visitor.has_mode = !result;
    return result;
}

static void unbind(const struct driver *cu) {
    if (visitor.has_mode) (void)cu->cuThreadExchangeStreamCaptureMode(&visitor.mode);
    if (visitor.has_context) (void)cu->cuCtxSetCurrent(visitor.context);
    visitor.has_mode = visitor.has_context = false;
}

CUresult cpu_station_enter(struct cpu_station *station, int ordinal) {
    const struct driver *cu = station->cu;
    CUresult result = bind(station, ordinal);
    for (int i = 0; i < CPU_STREAMS && !result; i++)
        if (!station->streams[i]) result = cu->cuStreamCreate(&station->streams[i], CU_STREAM_NON_BLOCKING);
    for (int i = 0; i < CPU_EVENTS && !result; i++)
        if (!station->events[i]) result = cu->cuEventCreate(&station->events[i], CU_EVENT_DISABLE_TIMING);
    return result;
}

size_t cpu_station_share(const struct cpu_station *station) {
    size_t available;
    size_t total;
    return station->cu->cuMemGetInfo(&available, &total) ? SIZE_MAX : (available + station->card_bytes) / 2;
}

static void free_on_card(struct cpu_station *station) {
    if (station->card_bytes) (void)station->cu->cuMemFree(station->on_card);
    station->card_bytes = 0;
}

// Pages that the driver will not let go of keep their addresses, or it would take later ones there for its own.
static void free_pinned(struct cpu_station *station) {
    if (station->pinned && station->cu->cuMemHostUnregister(station->pinned) == CUDA_SUCCESS)
        munmap(station->pinned, station->pinned_bytes);
    else if (station->pinned)
        madvise(station->pinned, station->pinned_bytes, MADV_DONTNEED);
    station->pinned = NULL;
    station->pinned_bytes = 0;
}

// Our own pages, which outlast a reset. A fork must not share them, or it could leave us copies that the card does not
// see.
static CUresult pin(struct cpu_station *station, size_t bytes) {
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
    madvise(pages, bytes, MADV_HUGEPAGE); // only for speed
    const CUresult result = madvise(pages, bytes, MADV_DONTFORK) ? CUDA_ERROR_OUT_OF_MEMORY
                                                                 : station->cu->cuMemHostRegister(pages, bytes, 0);
    if (result) {
        munmap(pages, bytes);
        return result;
    }
    station->pinned = pages;
    station->pinned_bytes = bytes;
    return CUDA_SUCCESS;
}

CUresult cpu_station_reserve(struct cpu_station *station, size_t card_bytes, size_t pinned_bytes) {
    if (card_bytes > station->card_bytes) {
        free_on_card(station);
        const CUresult result = station->cu->cuMemAlloc(&station->on_card, card_bytes);
        if (result) return result;
        station->card_bytes = card_bytes;
    }
    if (pinned_bytes <= station->pinned_bytes) return CUDA_SUCCESS;
    free_pinned(station);
    return pin(station, rounded(pinned_bytes));
}

void cpu_station_empty(struct cpu_station *station) {
    const struct driver *cu = station->cu;
    if (!visitor.has_mode) return; // the context is not ours, or not known to be the same
    for (int i = 0; i < CPU_STREAMS; i++)
        if (station->streams[i]) (void)cu->cuStreamSynchronize(station->streams[i]);
    free_on_card(station);
    free_pinned(station);
    for (int i = 0; i < CPU_STREAMS; i++)
        if (station->streams[i]) (void)cu->cuStreamDestroy(station->streams[i]);
    for (int i = 0; i < CPU_EVENTS; i++)
        if (station->events[i]) (void)cu->cuEventDestroy(station->events[i]);
    forget(station);
}

// The janitor's chore. Returns whether there is more to do.
static bool empty_if_idle(const struct driver *cu) {
    if (pthread_mutex_trylock(&mutex)) return true;
    if (++home.idle_ticks == IDLE_TICKS) {
        if (!is_active(cu, home.ordinal))
            forget(&the_station);
        else if (bind(&the_station, home.ordinal) == CUDA_SUCCESS)
            cpu_station_empty(&the_station);
        unbind(cu);
    }
    const bool more = home.idle_ticks < IDLE_TICKS;
    pthread_mutex_unlock(&mutex);
    return more;
}

void cpu_station_leave(struct cpu_station *station) {
    unbind(station->cu);
    home.idle_ticks = 0;
    progress++;
    pthread_mutex_unlock(&mutex);
    sunzi_give_janitor_chore(empty_if_idle);
    sunzi_hire_janitor();
    sunzi_wake_janitor();
}
