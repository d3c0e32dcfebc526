#define INSTRUCTIONS portable_instructions
#define INSTRUCTIONS_NAME "portable"
#define VECTOR_BYTES 16
#include "jobs/multilogreg/kernels/instruction_set.inc"
