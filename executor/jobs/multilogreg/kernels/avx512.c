#define INSTRUCTIONS avx512_instructions
#define INSTRUCTIONS_NAME "avx512"
#define VECTOR_BYTES 64
#include "jobs/multilogreg/kernels/instruction_set.inc"
