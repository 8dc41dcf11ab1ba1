/* The driver: one GPU of the compute capability STAND_IN_CAPABILITY (90 is 9.0), for CUDA up to STAND_IN_DRIVER. */
#include "trace.h"

enum { INVALID_VALUE = 1, INVALID_DEVICE = 101, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

int cuInit(unsigned flags) { return flags ? INVALID_VALUE : 0; }

int cuDriverGetVersion(int *version) {
    *version = setting("STAND_IN_DRIVER");
    return 0;
}

int cuDeviceGetCount(int *count) {
    *count = 1;
    return 0;
}

int cuDeviceGet(int *device, int number) {
    *device = number;
    return number ? INVALID_DEVICE : 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    if (device) return INVALID_DEVICE;
    if (attribute != CAPABILITY_MAJOR && attribute != CAPABILITY_MINOR) return INVALID_VALUE;
    int capability = setting("STAND_IN_CAPABILITY");
    *value = attribute == CAPABILITY_MAJOR ? capability / 10 : capability % 10;
    return 0;
}
