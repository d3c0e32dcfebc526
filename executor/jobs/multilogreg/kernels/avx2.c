#define INSTRUCTIONS avx2_instructions
#define INSTRUCTIONS_NAME "avx2"
#define VECTOR_BYTES 32
#include "jobs/multilogreg/kernels/instruction_set.inc"
