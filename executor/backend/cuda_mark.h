/* In the CUDA module's file, this text is followed by the architectures that it was built for, in
 * ascending order: "750,800,900". The planner reads it there, on hosts that cannot load CUDA. */
#ifndef MATFIT_BACKEND_CUDA_MARK_H
#define MATFIT_BACKEND_CUDA_MARK_H

#define CUDA_ARCHITECTURES_MARK "matfit's CUDA architectures: "

#endif
