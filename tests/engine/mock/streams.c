// The mock's streams and events.
#include "tests/engine/mock/inside.h"

static struct stream streams[1024];

struct CUevent_st {
    const struct stream *stream;
    int position;
    bool exists;
};

// A slate that a call will write when its stream gets that far.
static struct due_report {
    struct sunzi_slate *slate;
    const struct stream *stream;
    int position;
} reports[1024];

struct stream *mock_stream(CUstream handle) {
    static _Thread_local struct stream *own;
    if (handle == CU_STREAM_PER_THREAD && own) return own;
    if (!handle) handle = CU_STREAM_LEGACY;
    struct stream *stream;
    for (stream = streams; stream->id && handle != CU_STREAM_PER_THREAD; stream++)
        if (stream->handle == handle) return stream;
    FIND_VACANT(stream, streams, id);
    *stream = (struct stream){.id = stream - streams + 1, .handle = handle};
    if (handle == CU_STREAM_PER_THREAD) own = stream;
    return stream;
}

bool mock_is_capturing(void) {
    for (const struct stream *stream = streams; stream->id; stream++)
        if (stream->graph) return true;
    return false;
}

void mock_end_capture(CUgraph graph) {
    LOCKED;
    for (struct stream *stream = streams; stream->id; stream++) {
        if (stream->graph != graph) continue;
        stream->graph = NULL;
        stream->invalidated = false;
        stream->frontier_size = 0;
    }
}

int mock_enqueue(struct stream *stream) {
    mock_insist(!stream->graph, "a memory node or an event in a capture");
    stream->queued++;
    if (!stream->held) stream->done = stream->queued;
    return stream->queued;
}

void mock_report(struct sunzi_slate *slate) {
    slate->outcome.runs++;
    __atomic_add_fetch(&slate->version, 2, __ATOMIC_RELEASE);
}

void mock_report_when_done(struct stream *stream, struct sunzi_slate *slate) {
    struct due_report *report;
    if (!stream->held) {
        mock_report(slate);
        return;
    }
    FIND_VACANT(report, reports, slate);
    *report = (struct due_report){slate, stream, stream->queued};
}

void mock_hold(CUstream stream) {
    LOCKED;
    mock_stream(stream)->held = true;
}

int mock_position(CUstream stream) {
    LOCKED;
    return mock_stream(stream)->queued;
}

void mock_finish_until(CUstream stream, int position) {
    LOCKED;
    struct stream *s = mock_stream(stream);
    s->done = max_int(s->done, position);
    for (struct due_report *report = reports; report < reports + COUNT_OF(reports); report++) {
        if (!report->slate || report->stream != s || report->position > position) continue;
        mock_report(report->slate);
        report->slate = NULL;
    }
}

void mock_finish(CUstream stream) { mock_finish_until(stream, mock_position(stream)); }

void mock_finish_all(void) {
    LOCKED;
    for (struct stream *stream = streams; stream->id; stream++) stream->done = stream->queued;
}

// NOLINTBEGIN(misc-unused-parameters)

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
    static char handles[1 << 16];
    static size_t made;
    ENTER;
    mock_insist(Flags == CU_STREAM_NON_BLOCKING, "a stream that the legacy one would wait for");
    mock.streams++;
    *phStream = (CUstream)&handles[made++ % sizeof handles];
    return CUDA_SUCCESS;
}

// Its work goes on. The next stream with this handle is another.
CUresult cuStreamDestroy(CUstream hStream) {
    LOCKED;
    mock.streams--;
    for (struct stream *stream = streams; stream->id; stream++)
        if (stream->handle == hStream) stream->handle = NULL;
    return mock_verdict(__func__);
}

CUresult cuStreamGetId(CUstream hStream, unsigned long long *streamId) {
    ENTER;
    *streamId = mock_stream(hStream)->id;
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream hStream) {
    ENTER;
    mock_insist_on_relaxed_mode();
    const struct stream *stream = mock_stream(hStream);
    mock_insist(stream->done == stream->queued, "a wait for the card");
    mock_notice_frees(stream, stream->done);
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) { return CUDA_ERROR_NOT_SUPPORTED; }

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData) {
    ENTER;
    mock.callbacks++;
    fn(userData);
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
    static struct CUevent_st events[256];
    ENTER;
    FIND_VACANT(*phEvent, events, exists);
    (*phEvent)->exists = true;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent) {
    LOCKED;
    *hEvent = (struct CUevent_st){0};
    return mock_verdict(__func__);
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
    ENTER;
    struct stream *stream = mock_stream(hStream);
    *hEvent = (struct CUevent_st){stream, mock_enqueue(stream), .exists = true};
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent hEvent) {
    if (!hEvent) return CUDA_ERROR_INVALID_HANDLE;
    ENTER;
    mock_insist_on_relaxed_mode();
    return hEvent->stream && hEvent->stream->done < hEvent->position ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent hEvent) {
    ENTER;
    mock_insist_on_relaxed_mode();
    mock_insist(!hEvent->stream || hEvent->stream->done >= hEvent->position, "a wait for the card");
    mock_notice_frees(hEvent->stream, hEvent->position);
    return CUDA_SUCCESS;
}

// NOLINTEND(misc-unused-parameters)
