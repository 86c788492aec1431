// One call: prepare, reserve, enqueue.
#include "emu/run.h"

#include "emu/device/ticket.h"
#include "emu/enqueue.h"
#include "emu/plan/prepare.h"
#include "emu/self_test/gate.h"

// Plans the call as it will be queued, so that a plan that fails does so while the call can still be forwarded.
static enum sunzi_status weigh(const struct sunzi_request *request, const struct lease *lease) {
    const struct sunzi_tuning *tuning = lease->tuning;
    const struct sunzi_forecast granted = sunzi_prepare(request, tuning, lease->bytes, AIM_FASTEST);
    if (granted.status != SUNZI_OK) return granted.status;
    return tuning->native_seconds > 0 && granted.seconds >= tuning->native_seconds ? SUNZI_NO_MEMORY : SUNZI_OK;
}

static int64_t launches_with(const struct sunzi_request *request, const struct sunzi_tuning *tuning, size_t bytes) {
    return sunzi_prepare(request, tuning, bytes, AIM_FASTEST).launches;
}

// More bytes do not always mean fewer launches. If those on offer would fill the queue, the call asks for the fewer
// that are known not to.
static enum sunzi_status get_offer(const struct sunzi_request *request, const struct owner *owner, struct lease *lease,
                                   size_t wanted) {
    const enum sunzi_status status = owner->offer(lease, wanted);
    if (status != SUNZI_OK || !lease->unblocking || lease->bytes <= lease->unblocking) return status;
    if (launches_with(request, lease->tuning, lease->bytes) <= QUEUED_LAUNCHES) return status;
    owner->end(lease);
    return owner->offer(lease, lease->unblocking);
}

// When the owner cannot deliver what it offered, smaller parcels may still do.
static enum sunzi_status reserve(const struct sunzi_request *request, const struct owner *owner, struct lease *lease) {
    for (size_t wanted = lease->wanted;;) {
        enum sunzi_status status = get_offer(request, owner, lease, wanted);
        if (status != SUNZI_OK) return status;
        const enum sunzi_status verdict = weigh(request, lease);
        status = verdict == SUNZI_OK ? owner->take(lease) : verdict;
        if (status == SUNZI_OK) return status;
        owner->end(lease);
        if (verdict != SUNZI_OK || status != SUNZI_NO_MEMORY || lease->bytes == lease->least) return status;
        wanted = sunzi_between(lease->bytes / 2, lease->least, wanted);
    }
}

// Smaller parcels mostly take more launches, so the search goes on until they are far too many. Only a call that has
// many already could come to fill the queue by a crowd's share.
static size_t unblocking_bytes(const struct sunzi_request *request, const struct sunzi_tuning *tuning,
                               struct sunzi_forecast forecast) {
    enum { FEW_LAUNCHES = 50, FAR_TOO_MANY = 2 * QUEUED_LAUNCHES, PARTS = 8 };
    if (request->operation != SUNZI_MULTIPLY || forecast.launches < FEW_LAUNCHES || forecast.launches > QUEUED_LAUNCHES)
        return 0;
    if (launches_with(request, tuning, forecast.least_bytes) <= QUEUED_LAUNCHES) return 0;
    size_t fewest = forecast.bytes;
    for (size_t bytes = forecast.bytes; bytes > forecast.least_bytes; bytes -= bytes / PARTS) {
        const int64_t launches = launches_with(request, tuning, bytes);
        if (launches > FAR_TOO_MANY) break;
        if (launches <= QUEUED_LAUNCHES) fewest = bytes;
    }
    return fewest;
}

const struct owner *sunzi_owner_of(const struct lease *lease) {
    if (lease->capture.graph) return &sunzi_graph_owner;
    return lease->context->device->lacks_pools ? &sunzi_plain_owner : &sunzi_pool_owner;
}

struct sunzi_tuning sunzi_tuning_in(const struct context *context, struct sunzi_tuning tuning) {
    tuning.rates.sm = context->code_sm < AMPERE_SM ? context->code_sm : context->device->sm;
    tuning.rates.multiprocessors = context->device->multiprocessors;
    tuning.mma_only |= !context->function[sunzi_multiplier(&tuning)->kernel];
    return tuning;
}

static enum sunzi_status run(const struct sunzi_request *request, struct lease *lease, struct sunzi_ticket **ticket) {
    const struct owner *owner = sunzi_owner_of(lease);
    const struct sunzi_forecast forecast =
        sunzi_prepare(request, lease->tuning, owner->budget(lease->tuning->workspace), sunzi_aim_of(lease->tuning));
    if (forecast.status != SUNZI_OK) return forecast.status;
    if (forecast.least_bytes > owner->share(lease->tuning->workspace)) return SUNZI_NO_MEMORY;
    lease->wanted = forecast.bytes;
    lease->least = forecast.least_bytes;
    lease->unblocking = lease->capture.graph ? 0 : unblocking_bytes(request, lease->tuning, forecast);
    lease->scratch_bytes = forecast.scratch_bytes;
    if (!ticket && forecast.bytes == sunzi_head_bytes()) { // which no kernel would then use
        lease->bytes = forecast.bytes;
        return sunzi_enqueue(request, lease, NULL);
    }
    enum sunzi_status status = reserve(request, owner, lease);
    if (status != SUNZI_OK) return status;

    struct sunzi_ticket *taken = ticket ? sunzi_ticket_take(lease->context, lease->capture.graph) : NULL;
    status =
        ticket && !taken ? SUNZI_NO_MEMORY : sunzi_enqueue(request, lease, taken ? sunzi_ticket_slate(taken) : NULL);
    owner->end(lease);
    if (taken && status == SUNZI_OK) *ticket = taken;
    if (taken && status != SUNZI_OK) sunzi_ticket_release(taken);
    return status;
}

// The legacy stream cannot be used while a blocking one is being captured, nor a stream whose capture has failed.
static enum sunzi_status find_capture(const struct driver *cu, CUstream stream, struct capture *capture) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUresult result = cu->cuStreamGetCaptureInfo_v2(stream, &status, &capture->id, &capture->graph, NULL, NULL);
    if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || status == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
        return SUNZI_CAPTURE;
    if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) capture->graph = NULL;
    return result ? SUNZI_DRIVER_ERROR : SUNZI_OK;
}

enum sunzi_status sunzi_run(const struct sunzi_request *request, const struct sunzi_tuning *tuning, void *stream,
                            struct sunzi_ticket **ticket) {
    const struct driver *cu = sunzi_driver();
    const struct sunzi_device *device = sunzi_device_current();
    if (!device) return SUNZI_NO_DRIVER;
    if (device->sm < SUNZI_OLDEST_SM) return SUNZI_NO_KERNEL;
    struct lease lease = {.stream = stream};
    enum sunzi_status status = find_capture(cu, stream, &lease.capture);
    if (status != SUNZI_OK) return status;
    if (lease.capture.graph && sunzi_looks_at_data(request->operation)) return SUNZI_CAPTURE;
    // In the default mode, loading or allocating here would void a capture that is under way, on this stream or
    // another.
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (cu->cuThreadExchangeStreamCaptureMode(&mode)) return SUNZI_DRIVER_ERROR;

    status = sunzi_context(cu, device, &lease.context);
    if (status == SUNZI_OK && tuning->needs_self_test) status = sunzi_admit(&lease);
    if (status == SUNZI_OK) {
        struct sunzi_tuning own = sunzi_tuning_in(lease.context, *tuning);
        own.verify |= lease.capture.graph && own.verify_if_captured;
        lease.tuning = &own;
        status = run(request, &lease, ticket);
    }
    (void)cu->cuThreadExchangeStreamCaptureMode(&mode);
    return status;
}
