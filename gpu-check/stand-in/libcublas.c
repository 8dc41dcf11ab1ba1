/* The calls of cuBLAS whose arguments the check reads. */
#include "trace.h"

int cublasSetMathMode(void *handle, int mode) {
    (void)handle;
    return trace("%s %d", __func__, mode);
}

/* The callers pass more arguments, which the calling convention lets these leave unread. */
int cublasSgemm_v2(void *handle, int turn_a, int turn_b, int m, int n, int k) {
    (void)handle, (void)turn_a, (void)turn_b;
    return trace("product fp32 %d %d %d", m, n, k);
}

int cublasGemmEx(void *handle, int turn_a, int turn_b, int m, int n, int k, void *alpha, void *a, int type) {
    enum { REAL_16F = 2 };
    (void)handle, (void)turn_a, (void)turn_b, (void)alpha, (void)a;
    return trace("product %s %d %d %d", type == REAL_16F ? "fp16" : "other", m, n, k);
}
