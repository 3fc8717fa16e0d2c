#include "factor.h"

using T = ${T};

extern "C" __global__ void scale(T* x) { x[threadIdx.x] *= factor; }
