/* The calls of CUDA's runtime that must do something: properties, memory, copies and graphs. CUDA is its major version.
 *
 * As on a GPU, the CPU faults if it touches device memory: the addresses are of a closed region, whose bytes lie in a
 * second one. Addresses are never given out twice. */
#define _DEFAULT_SOURCE
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "trace.h"

enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, CAPTURE_UNSUPPORTED = 900 };
enum place { HOST, DEVICE, DEVICE_BYTES, PINNED, PLACES };
static const char *const NAMES[PLACES] = {"host", "device", "host", "pinned"};
static const size_t REGION = (size_t)4 << 30, PAGE = 4096;

static char *regions[PLACES];
static atomic_size_t used[PLACES], handles;

__attribute__((constructor)) static void reserve(void) {
    for (int place = DEVICE; place < PLACES; place++) {
        int access = place == DEVICE ? PROT_NONE : PROT_READ | PROT_WRITE;
        regions[place] = mmap(NULL, REGION, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (regions[place] == MAP_FAILED) {
            perror("the stand-in cannot reserve its memory");
            abort();
        }
    }
}

static enum place place_of(const void *address) {
    for (int place = DEVICE; place < PLACES; place++) {
        if ((uintptr_t)address - (uintptr_t)regions[place] < REGION) return place;
    }
    return HOST;
}

static void *bytes_of(const void *address) {
    if (place_of(address) != DEVICE) return (void *)address;
    return regions[DEVICE_BYTES] + ((const char *)address - regions[DEVICE]);
}

static int allocate(enum place place, void **address, size_t size) {
    size_t start = atomic_fetch_add(&used[place], (size / PAGE + 1) * PAGE);
    if (start + size > REGION) return OUT_OF_MEMORY;
    *address = regions[place] + start;
    return trace("allocate %s %zu", NAMES[place], size);
}

/* No kernel writes a result, so the memory starts as the same noise each time. That passes for vectors, and lets a
 * table's probe show that they reach the host. */
int cudaMalloc(void **address, size_t size) {
    int status = allocate(DEVICE, address, size);
    if (status) return status;
    float *numbers = bytes_of(*address);
    uint32_t state = 1;
    for (size_t at = 0; at < size / sizeof *numbers; at++) {
        state = state * 1664525 + 1013904223;
        numbers[at] = (float)(state >> 8) / (1 << 23) - 1;
    }
    return 0;
}

int cudaMallocHost(void **address, size_t size) { return allocate(PINNED, address, size); }

/* Pinned memory has an address on the device too. */
static int can_be(const void *address, int on_device) {
    return place_of(address) == PINNED || place_of(address) == (on_device ? DEVICE : HOST);
}

/* The trace has the sum of the 32-bit words, by which the check knows what was copied. */
int cudaMemcpy(void *to, const void *from, size_t size, int kind) {
    /* Bit 0 of a kind says that it goes to the device, and bit 1 that it comes from there. */
    if (!can_be(to, kind & 1) || !can_be(from, kind & 2)) return INVALID_VALUE;
    const char *bytes = memmove(bytes_of(to), bytes_of(from), size);
    uint32_t sum = 0, word;
    for (size_t at = 0; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        sum += word;
    }
    return trace("copy %s %s %zu %u", NAMES[place_of(from)], NAMES[place_of(to)], size, sum);
}

int cudaMemcpyAsync(void *to, const void *from, size_t size, int kind, void *stream) {
    (void)stream;
    return cudaMemcpy(to, from, size, kind);
}

int cudaMemGetInfo(size_t *available, size_t *total) {
    *available = *total = REGION;
    return 0;
}

static int answer(int *result, int value) {
    *result = value;
    return 0;
}

int cudaGetDeviceCount(int *count) { return answer(count, 1); }
int cudaGetDevice(int *device) { return answer(device, 0); }
int cudaDriverGetVersion(int *version) { return answer(version, setting("STAND_IN_DRIVER")); }
int cudaRuntimeGetVersion(int *version) { return answer(version, CUDA * 1000); }

const char *cudaGetErrorString(int error) { return error == OUT_OF_MEMORY ? "out of memory" : "the stand-in refuses"; }
const char *cudaGetErrorName(int error) { return cudaGetErrorString(error); }

/* The start of cudaDeviceProp, which is over 1,000 bytes long. */
struct properties {
    char name[256], identifiers[32];
    size_t memory, shared_memory;
    int registers, warp;
    size_t pitch;
    int threads, block[3], grid[3], unused;
    size_t constant_memory;
    int major, minor;
    size_t alignments[2];
#if CUDA < 13
    int overlap;
#endif
    int processors;
};

#if CUDA < 13
#define cudaGetDeviceProperties cudaGetDeviceProperties_v2
#endif
int cudaGetDeviceProperties(struct properties *properties, int device) {
    int capability = setting("STAND_IN_CAPABILITY");
    memset(properties, 0, 1000);
    *properties = (struct properties){
        .name = "stand-in", .memory = REGION, .shared_memory = 48 << 10, .registers = 1 << 16, .warp = 32,
        .threads = 1024, .block = {1024, 1024, 64}, .grid = {INT32_MAX, 65535, 65535},
        .major = capability / 10, .minor = capability % 10, .processors = 132,
    };
    return device ? INVALID_VALUE : 0;
}

/* Streams and graphs are numbers. */
static int create(const char *call, size_t *handle) {
    *handle = atomic_fetch_add(&handles, 1) + 1;
    return trace("%s %zu", call, *handle);
}

int cudaStreamCreateWithFlags(size_t *stream) { return create(__func__, stream); }

int cudaStreamBeginCapture(void) { return setting("STAND_IN_CAPTURES") ? trace("%s", __func__) : CAPTURE_UNSUPPORTED; }

int cudaStreamEndCapture(size_t stream, size_t *graph) {
    (void)stream;
    return create(__func__, graph);
}

int cudaGraphInstantiate(size_t *runnable, size_t graph) {
    *runnable = graph;
    return trace("%s %zu", __func__, graph);
}

int cudaGraphLaunch(size_t runnable) { return trace("%s %zu", __func__, runnable); }

/* The runtime frees its staging buffers from here. All earlier work is done, as none is ever pending. */
int cudaLaunchHostFunc(size_t stream, void (*function)(void *), void *argument) {
    (void)stream;
    function(argument);
    return 0;
}
