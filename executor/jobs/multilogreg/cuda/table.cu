#include "jobs/multilogreg/cuda/launch.cuh"

extern "C" const kernels multilogreg_kernels[2] = {
    {score<float>, find_residuals<float>, accumulate<float>},
    {score<double>, find_residuals<double>, accumulate<double>}};
